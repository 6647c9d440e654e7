#include "cache/kernel_names.hpp"

#include "support/element_types.hpp"
#include "support/file_descriptor.hpp"
#include "support/fork_guard.hpp"
#include "support/settings.hpp"
#include "support/whole_file.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cstring>
#include <mutex>

// The interface that GDB's manual defines, under "JIT Compilation Interface". Debuggers look for
// these two names in each library's symbol table, so ours need not be exported.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

struct jit_code_entry {
  jit_code_entry* next;
  jit_code_entry* previous;
  const char* symbol_file;
  std::uint64_t size;
};

struct jit_descriptor {
  std::uint32_t version;
  enum : std::uint32_t { nothing, added, removed } action;
  jit_code_entry* relevant;
  jit_code_entry* first;
};

[[gnu::used]] jit_descriptor __jit_debug_descriptor{1, jit_descriptor::nothing, nullptr, nullptr};

[[gnu::used, gnu::noinline]] void __jit_debug_register_code() { asm volatile("" ::: "memory"); }
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

// The linker defines it. Asking dladdr would take the loader's lock, whose holder may be waiting
// for this kernel.
extern "C" [[gnu::visibility("hidden")]] const Elf64_Ehdr own_elf_header asm("__ehdr_start");

namespace spardial::detail {
namespace {

constinit std::mutex registering;

struct Symbol {
  std::string name;
  std::uintptr_t address = 0;
  std::size_t size = 0;
};

std::string kernel_name(const Program& program, std::string_view schedule) {
  const Statement& first = program.statements[0];
  std::string name = fmt::format("spardial_{}", schedule);
  for (std::size_t id = 1; id < first.tensors.size(); ++id) {
    if (const TensorType& type = first.tensors[id].type; type.is_sparse()) {
      const std::string text = describe_type(type);
      const char* unnamed = type.is_blocked() ? "blocked" : "sparse";
      name += fmt::format("_{}", text[0] == '[' ? unnamed : text.substr(0, text.find('<')));
    }
  }
  // The start of the hash by which SPARDIAL_DUMP names the kernel's files.
  const std::size_t hash = std::hash<std::string>{}(describe_program(program));
  return fmt::format("{}_{}_{:04x}", name, name_of(first.result().type.element), hash >> 48U);
}

std::vector<Symbol> symbols_of(const std::string& name, const Kernel& kernel) {
  std::vector<Symbol> symbols{{name, reinterpret_cast<std::uintptr_t>(kernel.run)}};
  if (kernel.symbolic != nullptr) {
    symbols.push_back({name + "_count", reinterpret_cast<std::uintptr_t>(kernel.symbolic)});
  }
  std::ranges::sort(symbols, std::greater{}, &Symbol::address);
  auto end = reinterpret_cast<std::uintptr_t>(kernel.memory.data() + kernel.memory.size());
  for (Symbol& symbol : symbols) {
    symbol.size = std::exchange(end, symbol.address) - symbol.address;
  }
  return symbols;
}

// An ELF file with no contents but the symbols, and a section that says where the code lies.
std::string symbol_file(const std::vector<Symbol>& symbols, std::span<const std::byte> memory) {
  struct {
    Elf64_Ehdr header;
    std::array<Elf64_Shdr, 4> sections;
    std::array<Elf64_Sym, 3> symbols;
  } file{};
  std::string names(1, '\0');
  const auto add_name = [&](std::string_view name) {
    const auto offset = static_cast<Elf64_Word>(names.size());
    names.append(name).push_back('\0');
    return offset;
  };
  // This library's own header has the right machine and byte order.
  std::memcpy(&file.header, &own_elf_header, offsetof(Elf64_Ehdr, e_entry));
  file.header.e_type = ET_EXEC;
  file.header.e_ehsize = sizeof file.header;
  file.header.e_shoff = sizeof file.header;
  file.header.e_shentsize = sizeof(Elf64_Shdr);
  file.header.e_shnum = file.sections.size();
  constexpr Elf64_Half text_section = 1;
  constexpr Elf64_Half names_section = file.sections.size() - 1;
  file.header.e_shstrndx = names_section;

  for (std::size_t k = 0; k < symbols.size(); ++k) {
    file.symbols[k + 1] = {add_name(symbols[k].name),
                           ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                           STV_DEFAULT,
                           text_section,
                           symbols[k].address,
                           symbols[k].size};
  }
  auto& [none, text, table, strings] = file.sections;
  text.sh_name = add_name(".text");
  text.sh_type = SHT_NOBITS;
  text.sh_flags = SHF_ALLOC | SHF_EXECINSTR;
  text.sh_addr = reinterpret_cast<std::uintptr_t>(memory.data());
  text.sh_size = memory.size();
  table.sh_name = add_name(".symtab");
  table.sh_type = SHT_SYMTAB;
  table.sh_offset = sizeof file.header + sizeof file.sections;
  table.sh_entsize = sizeof(Elf64_Sym);
  table.sh_size = (symbols.size() + 1) * sizeof(Elf64_Sym);
  table.sh_link = names_section;
  table.sh_info = 1;
  strings.sh_name = add_name(".strtab");
  strings.sh_type = SHT_STRTAB;
  strings.sh_offset = sizeof file;
  strings.sh_size = names.size();
  return std::string(reinterpret_cast<const char*>(&file), sizeof file) + names;
}

// perf looks in this one place. It is shared, so a file of somebody else's is left alone.
void tell_perf(const std::vector<Symbol>& symbols) {
  io::FileDescriptor file;
  struct stat status{};
  if (file.adopt(::open(fmt::format("/tmp/perf-{}.map", ::getpid()).c_str(),
                        O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK,
                        0600)) &&
      ::fstat(file.get(), &status) == 0 && status.st_uid == ::geteuid()) {
    for (const auto& [name, address, size] : symbols) {
      io::append_all(file.get(), fmt::format("{:x} {:x} {}\n", address, size, name));
    }
  }
}

} // namespace

struct KernelNames::Registration {
  std::string file;
  jit_code_entry entry{};
};

KernelNames::KernelNames(const Program& program, std::string_view schedule, const Kernel& kernel)
    : registration_(std::make_unique<Registration>()) {
  const std::vector<Symbol> symbols = symbols_of(kernel_name(program, schedule), kernel);
  if (settings().perf_map) {
    tell_perf(symbols);
  }
  auto& [file, entry] = *registration_;
  file = symbol_file(symbols, kernel.memory);

  const ForkGuard guard;
  const std::lock_guard lock(registering);
  entry = {__jit_debug_descriptor.first, nullptr, file.data(), file.size()};
  if (entry.next != nullptr) {
    entry.next->previous = &entry;
  }
  __jit_debug_descriptor = {1, jit_descriptor::added, &entry, &entry};
  __jit_debug_register_code();
}

KernelNames::~KernelNames() {
  jit_code_entry& entry = registration_->entry;
  const ForkGuard guard;
  const std::lock_guard lock(registering);
  (entry.previous == nullptr ? __jit_debug_descriptor.first : entry.previous->next) = entry.next;
  if (entry.next != nullptr) {
    entry.next->previous = entry.previous;
  }
  __jit_debug_descriptor.action = jit_descriptor::removed;
  __jit_debug_descriptor.relevant = &entry;
  __jit_debug_register_code();
}

} // namespace spardial::detail
