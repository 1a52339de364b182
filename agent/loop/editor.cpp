#include "agent/loop/editor.h"

#include <unistd.h>

#include <cwchar>

#include "agent/loop/interrupt.h"
#include "agent/loop/screen.h"
#include "sandbox/os/fd.h"

namespace licol::agent {
namespace {

constexpr int kMostRemembered = 500;

const char* prompt_text(EditLine* /*line*/) {
  return "> ";
}

// The editor's own reader misses a Ctrl-C that comes just before it waits.
int read_key(EditLine* /*line*/, wchar_t* key) {
  for (std::mbstate_t state{};;) {
    char byte = 0;
    if (await_either(STDIN_FILENO, interrupt_fd()).second || ::read(STDIN_FILENO, &byte, 1) != 1) return -1;
    const std::size_t size = std::mbrtowc(key, &byte, 1, &state);
    if (size <= 1) return 1;
    if (size == static_cast<std::size_t>(-1)) state = {};
  }
}

// The terminal brackets what is pasted, so that its newlines do not send it piece by piece.
unsigned char take_paste(EditLine* line, int /*key*/) {
  constexpr std::wstring_view kEnd = L"\x1b[201~";
  std::wstring pasted;
  for (wchar_t key = 0; !pasted.ends_with(kEnd) && el_wgetc(line, &key) == 1;)
    pasted += key == L'\r' ? L'\n' : key;
  if (pasted.ends_with(kEnd)) pasted.resize(pasted.size() - kEnd.size());
  el_winsertstr(line, pasted.c_str());
  return CC_REFRESH;
}

}  // namespace

Editor::Editor(const std::vector<std::string>& earlier) {
  HistEvent event{};
  history(history_, &event, H_SETSIZE, kMostRemembered);
  history(history_, &event, H_SETUNIQUE, 1);
  for (const std::string& prompt : earlier) remember(prompt);
  el_set(line_, EL_EDITOR, "emacs");
  el_set(line_, EL_SIGNAL, 1);
  el_set(line_, EL_GETCFN, read_key);
  el_set(line_, EL_PROMPT, prompt_text);
  el_set(line_, EL_HIST, history, history_);
  el_set(line_, EL_ADDFN, "paste", "Take pasted text", take_paste);
  el_set(line_, EL_BIND, "\\e[200~", "paste", nullptr);
  el_set(line_, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(line_, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_set(line_, EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
}

Editor::~Editor() {
  el_end(line_);
  history_end(history_);
}

void Editor::remember(const std::string& prompt) {
  HistEvent event{};
  if (!prompt.empty()) history(history_, &event, H_ENTER, prompt.c_str());
}

std::optional<std::string> Editor::read() {
  for (std::string prompt;;) {
    clear_interrupt();
    if (takes_escapes()) std::fputs("\x1b[?2004h", stderr);
    el_set(line_, EL_PREP_TERM, 1);  // Before the prompt shows, or a quick Ctrl-D would be lost.
    int count = 0;
    const char* typed = el_gets(line_, &count);
    if (takes_escapes()) std::fputs("\x1b[?2004l", stderr);
    if (typed == nullptr) {
      std::fputs(is_interrupted() ? "\n(Ctrl-D or /quit ends the run)\n" : "\n", stderr);
      if (!is_interrupted()) return std::nullopt;
      prompt.clear();
      continue;
    }
    prompt += typed;
    if (prompt.ends_with("\\\n")) {
      prompt.erase(prompt.size() - 2, 1);
      continue;
    }
    if (prompt.ends_with('\n')) prompt.pop_back();
    remember(prompt);
    return prompt;
  }
}

}  // namespace licol::agent
