#include "core/files.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <memory>

#include "core/error.h"

namespace dnnbench {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(std::FILE* file) const { (void)std::fclose(file); }
};

// Follows links, dangling ones too, so that the link itself survives.
fs::path final_target(fs::path path) {
  std::error_code ignored;
  for (int hops = 0; hops < 40 && fs::is_symlink(path, ignored); ++hops) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

fs::path temporary_beside(const fs::path& target) {
  return target.parent_path() / fmt::format(".dnnbench-{}.tmp", getpid());
}

bool write_whole(const fs::path& path, const char* mode, std::string_view contents) {
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), mode));
  return file && std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size() &&
         std::fflush(file.get()) == 0;
}

}  // namespace

std::string read_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file || fs::is_directory(path)) {
    throw InputError("cannot read {}: {}", path.string(), std::strerror(file ? EISDIR : errno));
  }
  std::error_code unknown;
  const std::uintmax_t size = fs::file_size(path, unknown);
  // The spare room lets a JSON parser read past the end instead of copying all.
  std::string contents;
  contents.reserve((unknown ? 0 : size) + 256);
  for (std::array<char, 1 << 16> block; file.read(block.data(), block.size()).gcount() > 0;)
    contents.append(block.data(), static_cast<std::size_t>(file.gcount()));
  return contents;
}

bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) || path == "/dev/stdout" || path == "/dev/stderr" ||
         path.parent_path() == "/dev/fd";
}

void require_writable(const fs::path& path) {
  const auto refuse = [&](int cause) {
    throw InputError("cannot write {}: {}", path.string(), std::strerror(cause));
  };
  std::error_code ignored;
  if (fs::is_directory(path, ignored) || !path.has_filename()) refuse(EISDIR);
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) refuse(errno);
  if (is_stream(path)) return;
  const fs::path trial = temporary_beside(final_target(path));
  if (!write_whole(trial, "wx", {})) refuse(errno);
  fs::remove(trial);
}

void replace_file(const fs::path& path, std::string_view contents) {
  if (is_stream(path)) {
    if (write_whole(path, "a", contents)) return;
    throw Error("cannot write {}: {}", path.string(), std::strerror(errno));
  }
  const fs::path target = final_target(path);
  const fs::path temporary = temporary_beside(target);
  struct stat old{};
  if (write_whole(temporary, "wx", contents) &&
      (stat(target.c_str(), &old) != 0 || chmod(temporary.c_str(), old.st_mode) == 0) &&
      std::rename(temporary.c_str(), target.c_str()) == 0) {
    return;
  }
  const int cause = errno;
  unlink(temporary.c_str());
  throw Error("cannot write {}: {}", path.string(), std::strerror(cause));
}

fs::path install_root() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&install_root), &library);
  return fs::canonical(library.dli_fname).parent_path().parent_path();
}

fs::path data_directory() { return install_root() / "share/dnnbench"; }

}  // namespace dnnbench
