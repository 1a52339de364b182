# Markdown for summary.json. A jail's text stands only inside <pre>, where Markdown is not read.

def line: tostring | .[:1000] | gsub("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]"; "?") | @html;

def block($heading):
  select(length > 0)
  | "\n#### \($heading)\n\n<pre>", (.[:50][] | line), (select(length > 50) | "and \(length - 50) more"), "</pre>";

def records($type): $journal[] | select(.type == $type);

"### licol: \(.status)\n",
"Exit code \(.exit_code). Changed files: \(.changed_files | length). Refusals: \(.refusals).",
(.usage // empty | "Tokens: \(.input + .cache_read + .cache_write) in, \(.output) out."),
(.notes // [] | block("Notes")),
([.commands[] | select(.kind == "check") | "exit \(.exit_code): \(.line // (.command | join(" ")))"] | block("Checks")),
(.changed_files | block("Changed files")),
([records("decision") | select(.verdict == "deny") | "\(.action) \(.target)"] | block("Refusals")),
([records("traffic") | .target] | block("Hosts")),
"\nThe rest is in `report.html`."
