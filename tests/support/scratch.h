#pragma once

#include <sys/types.h>

#include <map>
#include <string>

namespace licol::test {

// A folder of the test's own, removed with all that it holds.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] const std::string& path() const { return path_; }
  std::string operator/(const std::string& relative) const { return path_ + "/" + relative; }

 private:
  std::string path_;
};

// Each makes the folders above, and returns `path`.
std::string make_folder(const std::string& path);
std::string write_file(const std::string& path, const std::string& contents, mode_t mode = 0644);
std::string write_script(const std::string& path, const std::string& commands);
std::string make_link(const std::string& path, const std::string& target);

std::string contents_of(const std::string& path);
bool is_there(const std::string& path);
mode_t mode_of(const std::string& path);
void give_to(const std::string& folder, uid_t user);

// Each path below the folder, with its type, mode, number of names, attributes, and contents or target.
std::map<std::string, std::string> snapshot(const std::string& folder);

}  // namespace licol::test
