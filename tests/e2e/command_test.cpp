// Arguments, standard streams, signals and exit status pass through.
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <csignal>

#include "e2e/fixture.h"

namespace licol::test {
namespace {

class Command : public JailTest {};
IN_EVERY_MODE(Command);

TEST_P(Command, TheExitStatusIsTheCommands) {
  EXPECT_EQ(shell("exit 42").status, 42);
  EXPECT_EQ(shell("kill -SEGV $$").status, 128 + SIGSEGV);
  EXPECT_THAT(run(jailed({"no-such-program"})), Exits(127, "no-such-program: command not found"));
  EXPECT_THAT(run(jailed({write_file(in_workspace("text"), "")})), Exits(126, "Permission denied"));
  EXPECT_THAT(run(jailed({write_script(outside_ + "/tool", "")})), Exits(127, "--read"));
}

TEST_P(Command, AnOrdinaryFailureIsNotBlamedOnTheJail) {
  const Outcome outcome = run(jailed({"false"}, {"--without", "cgroups"}));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.errors, "");
}

TEST_P(Command, ArgumentsArriveAsTyped) {
  EXPECT_THAT(run(jailed({"printf", "<%s>", "", "--", "--help", "a b", "[x,y]", "\xff"})),
              Prints("<><--><--help><a b><[x,y]><\xff>"));
  EXPECT_THAT(run(licol({"run", "--env", "A=[1,2]", "printenv", "-0", "--", "A"})),
              Prints(std::string("[1,2]\0", 6)));
  EXPECT_THAT(run(jailed({write_file(in_workspace("plain"), "echo no first line", 0755)})),
              Prints("no first line\n"));
}

TEST_P(Command, PipesStayPipesAndCloseWhenTheCommandClosesThem) {
  Process jail(jailed(
      {"sh", "-ec",
       "probe type /dev/stdin , type /dev/stdout; cat; echo also >/dev/stdout; echo apart >/dev/stderr"}));
  jail.type(std::string("a\r\n\0b\n", 6));
  const Outcome outcome = jail.finish();
  EXPECT_THAT(outcome,
              AllOf(Prints(std::string("ok pipe\nok pipe\na\r\n\0b\nalso\n", 27)), Exits(0, "apart\n")));

  Start pipeline = jailed({"yes"});
  pipeline.command = Words{"bash", "-c", R"("$@" | head -n1; echo ${PIPESTATUS[0]})", "-"} + pipeline.command;
  EXPECT_THAT(run(pipeline), Prints("y\n141\n"));
}

TEST_P(Command, AJailCannotTypeIntoTheShellThatFeedsItAndTakesOnlyWhatItReads) {
  Start start = jailed({"sh", "-c", "echo echo injected >/proc/self/fd/0; echo typed"});
  start.command = Words{"bash", "-s", "--"} + start.command;
  Process host(start);
  host.type("\"$@\"\n");
  host.expect("typed\n");
  host.type("echo next\n");
  EXPECT_THAT(host.finish(), Prints("typed\nnext\n"));

  start = jailed({"sh", "-c", "read line; echo jail $line"});
  start.command = Words{"sh", "-c", R"(seq 3 | { "$@"; cat; })", "-"} + start.command;
  EXPECT_THAT(run(start), Prints("jail 1\n2\n3\n"));
  start = jailed({"cat"});
  start.command = Words{"sh", "-c", R"(seq 400000 | "$@" | cksum; seq 400000 | cksum)", "-"} + start.command;
  const Words sums = run(start).lines();
  EXPECT_EQ(sums.at(0), sums.at(1));
}

TEST_P(Command, RedirectedFilesWorkAndAnInputFileCannotBeChanged) {
  const std::string input = write_file(outside_ + "/input", "one\ntwo\n");
  const std::string output = write_file(outside_ + "/output", "earlier\n");
  base_.steps = {redirect(STDIN_FILENO, input, O_RDONLY),
                 redirect(STDOUT_FILENO, output, O_WRONLY | O_APPEND)};
  Start start = jailed({"sh", "-ec",
                        "read line; echo $line >/dev/stdout; probe fchmod 0 600 , truncate /dev/stdin , "
                        "write /dev/stdin x , fchmod 1 600"});
  start.command = Words{"sh", "-c", R"("$@"; cat)", "-"} + start.command;
  EXPECT_EQ(run(start).status, 0);
  EXPECT_EQ(contents_of(output), "earlier\none\nEROFS\nEROFS\nEROFS\nEPERM\ntwo\n");
  base_.steps = {redirect(STDOUT_FILENO, output, O_WRONLY | O_TRUNC)};
  EXPECT_EQ(run(jailed(probe_command({{"read", "/dev/stdout"}, {"fchmod", "1", "600"}}))).status, 0);
  EXPECT_EQ(contents_of(output), "EACCES\nEPERM\n");
  EXPECT_EQ(mode_of(output), 0644);
  EXPECT_EQ(contents_of(input), "one\ntwo\n");
  EXPECT_EQ(mode_of(input), 0644);
}

TEST_P(Command, AStreamThatLeadsOutOfTheJailIsRefused) {
  base_.steps = {redirect(STDIN_FILENO, outside_, O_RDONLY)};
  EXPECT_THAT(shell("echo ran"), IsRefused("standard input is a folder or a network socket"));
  base_.steps = {[] { must(dup2(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), STDIN_FILENO), "socket"); }};
  EXPECT_THAT(shell("echo ran"), IsRefused("standard input is a folder or a network socket"));
  // What Node gives its children.
  base_.steps = {[] {
    std::array<int, 2> ends{};
    must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
    must(dup2(ends[0], STDIN_FILENO), "dup2");
  }};
  EXPECT_THAT(shell("echo ran"), Prints("ran\n"));
}

TEST_P(Command, AClosedStreamBecomesTheNullDevice) {
  base_.steps = {[] { close(STDIN_FILENO); }};
  EXPECT_THAT(probe({{"type", "/dev/stdin"}, {"touch", "/dev/stdin"}}), ElementsAre("ok device", "EROFS"));
}

TEST_P(Command, SignalsReachTheCommand) {
  for (const auto& [number, name] :
       std::map<int, std::string>{{SIGTERM, "TERM"}, {SIGINT, "INT"}, {SIGHUP, "HUP"}, {SIGUSR1, "USR1"}}) {
    Process jail(
        jailed({"sh", "-c", "trap 'echo caught; exit 7' " + name + "; sleep 100 & echo ready; wait"}));
    jail.expect("ready");
    kill(jail.pid(), number);
    const Outcome outcome = jail.finish();
    EXPECT_EQ(outcome.status, 7) << name;
    EXPECT_EQ(outcome.output, "ready\ncaught\n") << name;
  }
}

TEST_P(Command, TheUmaskAndIgnoredSignalsAreInheritedAndNoneIsBlocked) {
  base_.steps = {[] { umask(027); }, [] { std::signal(SIGHUP, SIG_IGN); }};
  const std::vector<Words> state{{"status", "self", "Umask"}, {"status", "self", "SigBlk"}};
  EXPECT_THAT(probe(state), ElementsAre("ok 0027", "ok 0000000000000000"));
  EXPECT_THAT(shell("kill -HUP $$; echo alive"), Prints("alive\n"));
  base_.steps = {[] { std::signal(SIGCHLD, SIG_IGN); }};
  EXPECT_EQ(shell("exit 3").status, 3);
}

class Usage : public JailTest {};
IN_MODES(Usage, Mode::rootless);

TEST_P(Usage, WhatDoesNotWorkIsRejected) {
  EXPECT_THAT(shell("echo ran", {"--nett", "example.org"}), IsRefused("--nett"));
  EXPECT_THAT(shell("echo ran", {"--without", "seccomp"}), IsRefused("--without seccomp"));
  EXPECT_THAT(shell("echo ran", {"--user", "root"}), IsRefused("only root"));
  EXPECT_THAT(run(licol({"run"})), IsRefused("name a command"));
  EXPECT_THAT(run(licol({"dance"})), IsRefused("dance"));
  EXPECT_THAT(run(licol({"--help"})), Prints(HasSubstr("doctor")));
  EXPECT_THAT(run(licol({"--version"})), Prints(testing::StartsWith("licol ")));
}

TEST_P(Usage, NamesInMessagesCannotDriveTheTerminal) {
  EXPECT_THAT(run(jailed({"\x1b]0;title\a\nlicol: forged"})),
              Exits(127, "\\x1b]0;title\\x07\\x0alicol: forged"));
}

class UserOption : public JailTest {};
IN_MODES(UserOption, Mode::sudo);

TEST_P(UserOption, BeatsSudoAndRefusesAnUnknownUser) {
  const std::string id = std::to_string(user());
  Start start = jailed({"sh", "-c", "id -u; id -G"}, {"--user", id + ":4242"});
  start.variables["SUDO_UID"] = "4343";
  EXPECT_THAT(run(start), Prints(testing::StartsWith(id + "\n4242")));
  EXPECT_THAT(shell("echo ran", {"--user", "no-such-user"}), IsRefused("there is no user"));
  EXPECT_THAT(shell("echo ran", {"--user", "4294967295"}), IsRefused("there is no user"));
}

TEST_P(UserOption, SudosUserIsANumberAndNeverAName) {
  Start start = jailed({"id", "-u"});
  start.variables.erase("SUDO_GID");
  EXPECT_THAT(run(start), Prints(std::to_string(user()) + "\n"));
  start.variables["SUDO_UID"] = "root";
  EXPECT_THAT(run(start), IsRefused("there is no user"));
}

}  // namespace
}  // namespace licol::test
