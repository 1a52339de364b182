// Real clients, with no settings of their own, against real servers.
#include <csignal>

#include "e2e/network_fixture.h"

namespace licol::test {
namespace {

class Clients : public NetworkTest {
 protected:
  Clients() {
    // Servers look their user up.
    const std::string entry =
        "tester:x:" + std::to_string(user()) + ":" + std::to_string(user()) + "::" + home_ + ":/bin/sh\n";
    base_.steps.push_back(bind_over("/etc/passwd", write_file(scratch_ / "passwd", entry)));
    prepare("cd " + served_ + "; git init -q --bare repo; git clone -q repo /" + outside_ + " 2>&1; cd " +
            outside_ + "; git commit -q --allow-empty -m first; git push -q origin main");
  }

  const std::string approves_pushes_ = "\n[commands]\napproved = ['git push']";
  const std::string clone_and_push_ =
      " copy; cd copy; git commit -q --allow-empty -m second; git push -q; git log --format=%s origin/main";
};
IN_MODES(Clients, Mode::sudo);

TEST_P(Clients, NodePythonAndJavaNeedNoSetUpWithOrWithoutInspection) {
  write_file(in_workspace("Get.java"), R"(
import java.net.*; import java.net.http.*;
public class Get {
  public static void main(String[] words) throws Exception {
    var request = HttpRequest.newBuilder(URI.create("https://web.test/")).build();
    System.out.print(HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
    System.out.println(new String(new Socket("web.test", 7000).getInputStream().readNBytes(5)));
  }
})");
  for (const char* rule : {"web.test", "GET web.test"}) {
    use_network("allow = ['web.test:7000', '" + std::string(rule) + "']");
    const Outcome outcome = shell(R"(
node -e 'fetch("https://web.test/").then(reply => reply.text()).then(text => process.stdout.write(text))'
node -e 'fetch("https://other.test/").catch(error => console.log(error.cause.code))'
python3 -c 'import urllib.request as u; print(u.urlopen("https://web.test/").read().decode(), end="")'
java Get.java)");
    EXPECT_THAT(outcome, Prints("hello\nENOTFOUND\nhello\nhello\nready\n")) << rule;
  }
  EXPECT_THAT(seen(), Not(HasSubstr("other")));
}

TEST_P(Clients, GitOverHttpsPushesUnlessARuleSaysNo) {
  use_network("allow = ['web.test']\nask = ['POST web.test/**/git-receive-pack']" + approves_pushes_);
  EXPECT_THAT(shell("git clone -q https://web.test/git/repo" + clone_and_push_),
              Exits(1, "there is nobody to ask"));
  EXPECT_EQ(prepare("rm -r copy; git -C " + served_ + "/repo log --format=%s"), "first\n");
  use_network("allow = ['web.test']" + approves_pushes_);
  EXPECT_THAT(shell("git clone -q https://web.test/git/repo" + clone_and_push_), Prints("second\nfirst\n"));
}

TEST_P(Clients, NpmInstallsAScopedPackage) {
  write_file(outside_ + "/package/package.json", R"({"name": "@team/greet", "version": "1.0.0"})");
  write_file(outside_ + "/package/index.js", "console.log('installed')");
  write_file(served_ + "/files/@team%2fgreet",
             R"({"name": "@team/greet", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
      {"name": "@team/greet", "version": "1.0.0", "dist": {"tarball": "https://web.test/files/greet.tgz"}}}})");
  prepare("tar czf " + served_ + "/files/greet.tgz -C " + outside_ + " package");
  use_network("allow = ['GET web.test/files/**']");
  EXPECT_THAT(shell("npm install --silent --no-audit --no-update-notifier --registry https://web.test/files/ "
                    "@team/greet; node -r @team/greet -e ''"),
              Prints("installed\n"));
}

TEST_P(Clients, GitOverSshUsesTheAgentAndRootsSettings) {
  const Scratch roots;
  write_file(roots / "port.conf", "Port 2222\nStrictHostKeyChecking accept-new\nLogLevel ERROR\n");
  base_.steps.push_back(bind_over("/etc/ssh/ssh_config.d", roots.path()));
  prepare(
      "mkdir -m 700 ~/.ssh; ssh-keygen -qt ed25519 -N '' -f ~/.ssh/id_ed25519; cp ~/.ssh/id_ed25519.pub "
      "~/.ssh/authorized_keys; "
      "dropbearkey -t ed25519 -f ~/host_key");
  Process server(natively(
      {"sh", "-c", "exec /usr/sbin/dropbear -F -E -r ~/host_key -P ~/pid -p 203.0.113.10:2222 2>&1"}));
  server.expect("Not backgrounding");
  base_.variables["SSH_AUTH_SOCK"] = home_ + "/agent";
  Process agent(natively({"ssh-agent", "-D", "-a", home_ + "/agent"}));
  wait_until([&] { return run(natively({"ssh-add", home_ + "/.ssh/id_ed25519"})).status == 0; }, "the agent");
  write_user_policy("[files]\nsockets = ['$SSH_AUTH_SOCK']\n[network]\nallow = ['web.test:2222']" +
                    approves_pushes_);
  EXPECT_THAT(shell("test ! -r " + home_ + "/.ssh/id_ed25519; git clone -q web.test:" + served_ + "/repo" +
                    clone_and_push_),
              Prints("second\nfirst\n"));
}

TEST_P(Clients, PsqlReachesADatabaseByNameAndOnTheHostsLoopback) {
  const std::string programs = "/usr/lib/postgresql/15/bin/";
  prepare(programs +
          "initdb --no-sync ~/data; echo 'host all all 203.0.113.10/32 trust' >>~/data/pg_hba.conf");
  Process server(natively({"sh", "-c", "exec " + programs + "postgres -D ~/data -k '' -h '*' 2>&1"}));
  server.expect("ready to accept connections");
  use_network("allow = ['db.test:5432']\nhost_ports = [5432]");
  EXPECT_THAT(shell("for host in db.test localhost; do " + programs +
                    "psql -Ath $host -c 'select inet_server_addr()' postgres; done"),
              Prints("203.0.113.10\n127.0.0.1\n"));
  kill(server.pid(), SIGINT);
  EXPECT_EQ(server.finish().status, 0);
}

}  // namespace
}  // namespace licol::test
