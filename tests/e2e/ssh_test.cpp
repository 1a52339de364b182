// git over ssh, and signing, with OpenSSH's own server and agent.
#include <filesystem>
#include <list>

#include "e2e/network_fixture.h"

namespace licol::test {
namespace {

class Ssh : public NetworkTest {
 protected:
  Ssh() {
    const std::string id = std::to_string(user());
    base_.steps.push_back(bind_over(
        "/etc/passwd",
        write_file(scratch_ / "passwd", "tester:x:" + id + ":" + id + "::" + home_ + ":/bin/sh\n")));
    write_file(home_ + "/.ssh/config", "Host work\nHostName web.test\nPort 2222\nUser tester\n", 0600);
    prepare(
        "ssh-keygen -qt ed25519 -N '' -f ~/.ssh/id_ed25519; cp ~/.ssh/id_ed25519.pub ~/.ssh/authorized_keys; "
        "git init -q; git init -q --bare ~/repo");
    base_.variables["SSH_AUTH_SOCK"] = home_ + "/agent";
    agent_.emplace(natively({"ssh-agent", "-D", "-a", home_ + "/agent"}));
    wait_until(
        [&] {
          return run(natively({"ssh-add", home_ + "/.ssh/id_ed25519"})).status == 0;
        },
        "the agent");
  }

  // Each server has a key of its own, which the user knows.
  void serve(const std::string& port, const std::string& key_type) {
    const std::string key = home_ + "/host" + port;
    prepare("ssh-keygen -q -t " + key_type + " -N '' -f " + key + "; echo \"[web.test]:" + port + " $(cat " +
            key + ".pub)\" >>~/.ssh/known_hosts; ssh-keygen -qH 2>&1");
    servers_
        .emplace_back(natively({"sh", "-c",
                                "exec /usr/sbin/sshd -D -e -f /dev/null -h " + key + " -p " + port +
                                    " -o StrictModes=no -o PidFile=none -o ListenAddress=203.0.113.10 2>&1"}))
        .expect("Server listening");
  }

  void sign_commits() const {
    prepare(
        "git config --global gpg.format ssh; git config --global user.signingkey ~/.ssh/id_ed25519; git "
        "config --global commit.gpgsign true; "
        "echo \"test@example.org $(cat ~/.ssh/id_ed25519.pub)\" >~/signers; git config --global "
        "gpg.ssh.allowedSignersFile ~/signers");
  }

  std::optional<Process> agent_;
  std::list<Process> servers_;
};
IN_MODES(Ssh, Mode::sudo, Mode::rootless);

TEST_P(Ssh, OneFlagLetsGitUseAnAliasWithEachKindOfHostKey) {
  serve("2222", "ed25519");
  serve("2223", "ecdsa");
  serve("2224", "rsa -b 2048");
  approve_pushes();
  EXPECT_THAT(
      shell("test ! -e ~/.ssh/id_ed25519; git commit -q --allow-empty -m first; git push -q work:repo main; "
            "for port in 2223 2224; do git ls-remote ssh://tester@web.test:$port/~/repo main | wc -l; done",
            {"--ssh", "work", "--ssh", "tester@web.test:2223", "--ssh", "tester@web.test:2224",
             "--fail-on-refusal"}),
      Prints("1\n1\n"));
  EXPECT_EQ(prepare("git -C ~/repo log --format=%s"), "first\n");
  EXPECT_THAT(journal(), HasSubstr("ssh tester@work"));
  EXPECT_THAT(shell("true", {"--ssh", "other.test"}), IsRefused("connect to it once outside"));
}

TEST_P(Ssh, TheAgentServesNoOtherHostUserOrPurpose) {
  serve("2222", "ed25519");
  serve("2223", "ed25519");
  const Words options{"--ssh", "work", "--net", "web.test:2223"};
  EXPECT_THAT(shell("ssh -o BatchMode=yes -o StrictHostKeyChecking=no -p 2223 tester@web.test touch entered",
                    options),
              Exits(255, "none of those that --ssh names"));
  EXPECT_THAT(shell("ssh -o BatchMode=yes root@work touch entered", options),
              Exits(255, "Permission denied"));
  EXPECT_FALSE(is_there(home_ + "/entered"));
  EXPECT_THAT(shell("ssh -A work 'ssh-add -L' || true; ssh-add -L || true; ssh-add -D || true", options),
              Prints(Not(HasSubstr("AAAA"))));
  EXPECT_THAT(prepare("ssh-add -L"), HasSubstr("AAAA"));

  // A binding that the server has not signed proves nothing.
  prepare("cp ~/host2222.pub ~/.ssh/id_ed25519.pub .");
  EXPECT_THAT(python(R"(
import base64, struct
def text(bytes): return struct.pack(">I", len(bytes)) + bytes
host, key = (base64.b64decode(open(name).read().split()[1]) for name in ("host2222.pub", "id_ed25519.pub"))
agent = socket.socket(socket.AF_UNIX)
agent.connect(os.environ["SSH_AUTH_SOCK"])
login = text(b"id") + b"\x32" + text(b"tester") + text(b"ssh-connection") + text(b"publickey") + b"\1" + text(b"ssh-ed25519") + text(key)
for message in (b"\x1b" + text(b"session-bind@openssh.com") + text(host) + text(b"id") + text(text(b"ssh-ed25519") + text(bytes(64))) + b"\0",
                b"\x0d" + text(key) + text(login) + bytes(4)):
    agent.sendall(text(message))
    print(agent.recv(999)[4])
)",
                     options),
              Prints("5\n5\n"));
}

TEST_P(Ssh, OpensNoPortPastTheCeiling) {
  prepare("echo \"[127.0.0.1]:8080,[web.test]:8080 $(cat ~/.ssh/id_ed25519.pub)\" >~/.ssh/known_hosts");
  EXPECT_THAT(shell("curl -s localhost:8080", {"--ssh", "a@127.0.0.1:8080"}), Prints("hello\n"));
  const std::string etc = use_scratch_etc();
  std::filesystem::copy(scratch_ / "passwd", etc, std::filesystem::copy_options::overwrite_existing);
  write_file(etc + "/licol/ceiling.toml", "[network]\nhost_ports = []\nallow = ['other.test']");
  for (const char* host : {"a@127.0.0.1:8080", "a@web.test:8080"})
    EXPECT_THAT(shell("true", {"--ssh", host}), IsRefused("the ceiling's network."));
}

TEST_P(Ssh, SignsCommitsAndNothingElse) {
  sign_commits();
  EXPECT_THAT(shell("git commit -q --allow-empty -m unsigned"), Exits(128, "sign = true under [ssh]"));
  write_user_policy("[ssh]\nsign = true");
  EXPECT_THAT(shell("git commit -q --allow-empty -m signed; git log --format=%G?", {"--fail-on-refusal"}),
              Prints("G\n"));
  EXPECT_EQ(prepare("git log --format='%G? %s'"), "G signed\n");
  EXPECT_THAT(shell("git tag -sm release v1").errors, HasSubstr("signs only commits"));
  prepare("cp ~/.ssh/id_ed25519.pub .; git cat-file commit HEAD >text");
  EXPECT_NE(shell("ssh-keygen -Y sign -n file -f id_ed25519.pub $PWD/text").status, 0);
  EXPECT_EQ(prepare("git show v1 2>&1 | grep SIGNATURE || ls"), "id_ed25519.pub\ntext\n");
}

TEST_P(Ssh, SigningIsAQuestionAndAHostCanBeAllowedLater) {
  sign_commits();
  serve("2222", "ed25519");
  write_user_policy("[approvals]\ncommand = ['/bin/true']");
  const Start allow = licol({"allow", "--ssh", "work"});
  Process jail(
      jailed({"sh", "-ec",
              "git commit -q --allow-empty -m first; echo committed; read line; ssh work echo entered"}));
  jail.expect("committed\n");
  EXPECT_EQ(run(allow).status, 0);
  jail.type("\n");
  EXPECT_THAT(jail.finish(), Prints("committed\nentered\n"));
  EXPECT_THAT(journal(), HasSubstr("once to ssh signing a commit"));
}

}  // namespace
}  // namespace licol::test
