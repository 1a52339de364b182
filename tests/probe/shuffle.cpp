// shuffle SEED COUNT: random calls on a few names below the current folder, with every result and errno.
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <random>

#include "verbs.h"

namespace licol::probe {
namespace {

class Shuffler {
 public:
  explicit Shuffler(unsigned seed) : random_(seed) {}

  std::string step() {
    const std::string one = path();
    const std::string two = path();
    const std::size_t call = random_() % 20;
    const long returned = make(call, one.c_str(), two.c_str());
    return std::to_string(call) + ' ' + one + ' ' + two + ' ' +
           (returned < 0 ? strerrorname_np(errno) : "ok") + '\n';
  }

 private:
  template <typename T>
  T any_of(std::initializer_list<T> choices) {
    return std::data(choices)[random_() % choices.size()];
  }
  bool one_in(unsigned chances) { return random_() % chances == 0; }

  // Never with "..", nor a link's target, so that no path climbs out of the folder.
  std::string path() {
    std::string text = any_of({"a", "b", "c", "d", "e"});
    while (one_in(2)) text += any_of({"/a", "/b", "/c", "/a", "/b", "//c", "/."});
    return one_in(15) ? text + '/' : text;
  }

  mode_t mode() { return any_of<mode_t>({0644, 0755, 0755, 0777, 0700, 0600, 0500, 0444, 0300, 0}); }

  long write_through(int file) {
    if (file < 0) return -1;
    const std::string text = std::to_string(random_()) + '\n';
    struct stat status {};
    long returned =
        fstat(file, &status) == 0 && S_ISREG(status.st_mode) ? write(file, text.data(), text.size()) : 0;
    if (returned >= 0 && one_in(4)) returned = fchmod(file, mode());
    close(file);
    return returned;
  }

  long link_nameless(const char* name) {
    const int file = open(".", O_TMPFILE | O_WRONLY, 0666);
    const std::string itself = "/proc/self/fd/" + std::to_string(file);
    if (file >= 0 && linkat(AT_FDCWD, itself.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0)
      return write_through(file);
    const int code = errno;
    close(file);
    errno = code;
    return -1;
  }

  static long bind_socket(const char* name) {
    sockaddr_un address{.sun_family = AF_UNIX};
    std::string_view(name).copy(address.sun_path, sizeof address.sun_path - 1);
    const int server = socket(AF_UNIX, SOCK_STREAM, 0);
    const int returned = bind(server, reinterpret_cast<sockaddr*>(&address), sizeof address);
    close(server);
    return returned;
  }

  long make(std::size_t call, const char* one, const char* two) {
    switch (call) {
      case 0:
      case 1:
      case 2: {
        const int flags = any_of({O_WRONLY, O_RDWR, O_WRONLY, O_RDONLY}) | O_NONBLOCK;
        const int more =
            any_of({O_CREAT, O_CREAT | O_TRUNC, O_CREAT | O_EXCL, O_APPEND, O_TRUNC, O_CREAT | O_NOFOLLOW});
        return write_through(open(one, flags | more, 0666));
      }
      case 3:
      case 4:
      case 5: return mkdir(one, 0777);
      case 6: return unlink(one);
      case 7: return rmdir(one);
      case 8:
      case 9: return rename(one, two);
      case 10:
        return renameat2(AT_FDCWD, one, AT_FDCWD, two, any_of<unsigned>({RENAME_EXCHANGE, RENAME_NOREPLACE}));
      case 11: return linkat(AT_FDCWD, one, AT_FDCWD, two, any_of({0, AT_SYMLINK_FOLLOW}));
      case 12: return symlink(one, two);
      case 13: return chmod(one, mode());
      case 14: return truncate(one, static_cast<off_t>(random_() % 20));
      case 15: return utimensat(AT_FDCWD, one, nullptr, any_of({0, AT_SYMLINK_NOFOLLOW}));
      case 16:
        return one_in(2) ? setxattr(one, "user.a", two, std::strlen(two), 0) : removexattr(one, "user.a");
      case 17:
        return one_in(3) ? bind_socket(one) : one_in(2) ? mkfifo(one, 0666) : lchown(one, getuid(), getgid());
      case 18: return link_nameless(one);
      default: return umask(any_of<mode_t>({022, 077, 002}));
    }
  }

  std::mt19937 random_;
};

}  // namespace

Verbs shuffle_verbs() {
  return {{"shuffle", [](const Words& words) {
             Shuffler shuffler(static_cast<unsigned>(std::stoul(words.at(0))));
             std::string results = "\n";
             for (int left = std::stoi(words.at(1)); left > 0; --left) results += shuffler.step();
             return results;
           }}};
}

}  // namespace licol::probe
