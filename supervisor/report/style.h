#pragma once

#include <string_view>

namespace licol::report {

// The page's head, but for its title. Should any escaping fail, the browser still runs and loads nothing.
constexpr std::string_view kPageHead = R"html(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --text: #1c2128; --dim: #59636e; --page: #fff; --box: #f5f7f9; --rule: #d5dbe1;
  --good: #17692f; --bad: #c0202d; --warn: #855600; --bar: #3b76c9; --added: #dcf7e3; --removed: #ffe6e4; }
@media (prefers-color-scheme: dark) { :root { --text: #e4e9ee; --dim: #9aa4af; --page: #12161b; --box: #1b2128;
  --rule: #363e48; --good: #5cc873; --bad: #ff8078; --warn: #e3b04b; --bar: #6aa5f5; --added: #14331f; --removed: #42201f; } }
* { box-sizing: border-box; }
body { max-width: 68rem; margin: 0 auto; padding: 1.25rem; font: 15px/1.45 system-ui, sans-serif; color: var(--text);
  background: var(--page); overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 1.3rem; }
h2 { margin: 1.3rem 0 .4rem; font-size: 1rem; }
p, ul { margin: .35rem 0; }
ul { padding-left: 1.2rem; }
code, pre { font: 13px/1.45 ui-monospace, monospace; unicode-bidi: isolate; }
pre { margin: .4rem 0; padding: .5rem; max-height: 30rem; overflow: auto; white-space: pre-wrap; background: var(--box); border-radius: 4px; }
pre ins, pre del, pre i { display: block; text-decoration: none; font-style: normal; }
pre ins { background: var(--added); }
pre del { background: var(--removed); }
pre i, .dim, dt { color: var(--dim); }
.good { color: var(--good); } .bad { color: var(--bad); } .warn { color: var(--warn); }
#verdict { margin-right: .4rem; padding: 0 .5rem; border: 2px solid; border-radius: 6px; white-space: nowrap; }
dl { display: flex; flex-wrap: wrap; gap: .4rem 2rem; margin: .8rem 0; padding: .6rem .8rem; background: var(--box); border-radius: 6px; }
dt { font-size: 12px; } dd { margin: 0; font-weight: 600; }
details { border-top: 1px solid var(--rule); }
details > div { padding: 0 0 .5rem 1.1rem; }
summary { display: flex; gap: .7rem; align-items: baseline; padding: .3rem 0; cursor: pointer; }
summary::before { content: "\25B8"; color: var(--dim); }
details[open] > summary::before { content: "\25BE"; }
summary:hover { background: var(--box); }
summary > * { flex: none; font-size: 13px; }
summary > .main { flex: 1; min-width: 0; }
.step > summary > .main { overflow: hidden; white-space: nowrap; text-overflow: ellipsis; }
.kind { width: 6.5rem; } .figure { width: 4.2rem; text-align: right; }
.track { width: 8rem; height: .55rem; background: var(--box); overflow: hidden; }
.track b { display: block; height: 100%; min-width: 2px; background: var(--bar); }
footer { margin-top: 1.5rem; font-size: 12px; }
@media (max-width: 44rem) { .track, .figure { display: none; } summary { flex-wrap: wrap; } summary > .main { min-width: 40%; } }
</style>
)html";

}  // namespace licol::report
