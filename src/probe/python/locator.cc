#include "probe/python/locator.h"

#include <gelf.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <memory>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

namespace stoker::probe::python {
namespace {

std::string folder_of(int pid) { return "/proc/" + std::to_string(pid); }

constexpr std::uint64_t kVersion310 = 0x030A00F0;
constexpr std::size_t kMostImages = 256;

std::string link_target(const std::string& path) {
  std::array<char, 4096> buffer;
  const ssize_t size = readlink(path.c_str(), buffer.data(), buffer.size());
  return {buffer.data(), size > 0 ? static_cast<std::size_t>(size) : 0};
}

Error denied() {
  return Error(
      "the system does not let Stoker read the job's memory; start the job with `stoker run`, or "
      "attach as root (in Docker, with --cap-add=SYS_PTRACE)");
}

}  // namespace

// The auxiliary vector holds the randomised addresses chosen at exec.
std::string image_of(int pid) { return read_file(folder_of(pid) + "/auxv").value_or(""); }

Locator::Symbols Locator::read_symbols(const std::string& path) {
  Symbols symbols;
  elf_version(EV_CURRENT);
  const Fd file = open_for_reading(path);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ, nullptr),
                                                elf_end);
  if (!elf || gelf_getclass(elf.get()) != ELFCLASS64) return symbols;

  GElf_Phdr segment{};
  for (int i = 0; gelf_getphdr(elf.get(), i, &segment) != nullptr; ++i) {
    if (segment.p_type != PT_LOAD) continue;
    symbols.first_segment = segment.p_vaddr - segment.p_offset;
    break;
  }
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_DYNSYM) continue;
    Elf_Data* table = elf_getdata(section, nullptr);
    GElf_Sym symbol{};
    for (int i = 0; gelf_getsym(table, i, &symbol) != nullptr; ++i) {
      const char* text = elf_strptr(elf.get(), header.sh_link, symbol.st_name);
      if (text == nullptr || symbol.st_shndx == SHN_UNDEF) continue;
      const std::string_view name = text;
      if (name == "_PyRuntime") symbols.runtime = symbol.st_value;
      if (name == "PyCode_Type") symbols.code_type = symbol.st_value;
      if (name == "Py_Version") symbols.version = symbol.st_value;
      if (name == "PyAIter_Check") symbols.at_least_310 = true;
      if (name == "Py_GetVersion" || name == "PyPy_GetVersion") symbols.is_python = true;
    }
  }
  return symbols;
}

std::optional<Interpreter> Locator::interpreter_at(int pid, const Symbols& symbols,
                                                   Address mapped_at) {
  if (symbols.runtime == 0 || symbols.code_type == 0 || !symbols.at_least_310) {
    throw Error("this Python is older than 3.10, or is not CPython");
  }
  const Address shift = mapped_at - symbols.first_segment;
  const RemoteMemory memory(pid);
  const Address runtime = shift + symbols.runtime;
  // While the loader is still laying out the file, the runtime cannot be read or is blank.
  std::array<std::uint64_t, 8> beginning{};
  if (!memory.read(runtime, beginning.data(), sizeof beginning) && errno != ESRCH &&
      errno != EFAULT) {
    throw denied();
  }
  if (beginning == decltype(beginning){}) return std::nullopt;
  // Py_Version came with 3.11.
  const std::optional<std::uint64_t> version =
      symbols.version != 0 ? memory.read<std::uint64_t>(shift + symbols.version) : kVersion310;
  if (!version) return std::nullopt;
  return Interpreter{version_name(*version), layout_of(*version, memory, runtime), runtime,
                     shift + symbols.code_type};
}

std::optional<Interpreter> Locator::find(int pid) {
  const std::string folder = folder_of(pid);
  const std::string executable = link_target(folder + "/exe");
  const std::string image = image_of(pid) + executable;
  if (const auto known = images_.find(image); known != images_.end()) return known->second;

  const std::optional<std::string> maps = read_file(folder + "/maps");
  if (!maps) {
    const bool refused = errno == EACCES || errno == EPERM;
    if (refused && read_file(folder + "/comm").value_or("").starts_with("python")) throw denied();
    return std::nullopt;
  }
  for (const std::string_view line : split(*maps, '\n')) {
    const std::size_t path_start = line.find('/');
    if (path_start == std::string_view::npos) continue;
    const std::string_view path = line.substr(path_start);
    const std::string_view name = file_name(path);
    if (path != executable && !name.starts_with("libpython") && !name.starts_with("libpypy"))
      continue;
    const std::vector<std::string_view> fields = words(line);
    if (parse_integer(fields[2], 16) != 0) continue;

    const auto [entry, added] = files_.try_emplace(std::string(fields[4]).append(path));
    if (added) {
      entry->second =
          read_symbols(path == executable ? folder + "/exe" : (folder + "/root").append(path));
    }
    if (!entry->second.is_python) continue;
    const Address start = parse_integer<Address>(split(fields[0], '-')[0], 16).value_or(0);
    std::optional<Interpreter> interpreter = interpreter_at(pid, entry->second, start);
    if (images_.size() >= kMostImages) images_.clear();
    if (interpreter) images_[image] = *interpreter;
    return interpreter;
  }
  return std::nullopt;
}

}  // namespace stoker::probe::python
