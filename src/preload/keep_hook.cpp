// Preloaded under a shell script that may overwrite PYTHONPATH. In each program that the script
// starts, it puts the hook's folder back there, and takes itself out of the environment, so that it
// reaches no other machine or container. It uses nothing but the C library.

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

constexpr char kOwnName[] = "/keep_hook.so";

// These may yet set the variable, or start a script that does.
bool passes_it_on(const char* program) {
  const char* const shells[] = {"sh",  "bash", "dash",  "zsh",  "ksh",
                                "env", "make", "nohup", "time", "timeout"};
  bool is_shell = false;
  for (const char* shell : shells) is_shell |= std::strcmp(program, shell) == 0;
  return is_shell;
}

void set_joined(const char* name, const char* first, const char* separator, const char* second) {
  char* value = nullptr;
  if (asprintf(&value, "%s%s%s", first, separator, second) < 0) return;
  *value == '\0' ? unsetenv(name) : setenv(name, value, 1);
  std::free(value);
}

[[gnu::constructor]] void keep_hook() {
  const char* preloads = std::getenv("LD_PRELOAD");
  if (preloads == nullptr || passes_it_on(program_invocation_short_name)) return;
  char* before = strdup(preloads);
  if (char* name = before == nullptr ? nullptr : std::strstr(before, kOwnName)) {
    const char* after = name + std::strlen(kOwnName);
    *name = '\0';
    char* folder = name;
    while (folder > before && folder[-1] != ':' && folder[-1] != ' ') --folder;
    const char* path = std::getenv("PYTHONPATH");
    const bool has_entries = path != nullptr && *path != '\0';
    if (!has_entries || std::strstr(path, folder) == nullptr)
      set_joined("PYTHONPATH", folder, has_entries ? ":" : "", has_entries ? path : "");
    if (folder > before) folder[-1] = '\0';
    folder > before ? set_joined("LD_PRELOAD", before, "", after)
                    : set_joined("LD_PRELOAD", "", "", after + (*after != '\0'));
  }
  std::free(before);
}

}  // namespace
