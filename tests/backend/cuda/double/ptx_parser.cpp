// From the text of PTX to kernels whose operands are all numbers of registers.
#include <cuda.h>

#include <algorithm>
#include <cstring>

#include "ptx.hpp"

namespace cuda_double::ptx {
namespace {

[[noreturn]] void reject(const std::string& reason) { refuse(CUDA_ERROR_INVALID_PTX, reason); }

bool is_in_word(char c) { return std::isalnum(c) != 0 || std::strchr("_$%.", c) != nullptr; }

std::vector<std::string> tokens_of(std::string_view text) {
  std::vector<std::string> tokens;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    end = at + 1;
    if (text.substr(at, 2) == "//") {
      end = text.find('\n', at);
    } else if (std::isspace(text[at]) == 0) {
      while (is_in_word(text[at]) && end < text.size() && is_in_word(text[end])) {
        ++end;
      }
      tokens.emplace_back(text.substr(at, end - at));
    }
  }
  return tokens;
}

std::vector<std::string> split_at_dots(const std::string& name) {
  std::vector<std::string> words(1);
  for (const char c : name) {
    if (c == '.') {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  return words;
}

Word number_of(const std::string& token) {
  if (std::isdigit(token[0]) == 0) {
    reject("expected a number and found " + token);
  }
  const bool is_float = token.size() > 2 && token[0] == '0' && std::strchr("fFdD", token[1]);
  return std::strtoull(token.c_str() + (is_float ? 2 : 0), nullptr, is_float ? 16 : 0);
}

struct Variable {
  std::string name;
  std::size_t element_bytes = 0;
  std::size_t bytes = 0;
  std::size_t alignment = 1;
};

class Parser {
public:
  explicit Parser(std::string_view text) : tokens_(tokens_of(text)) {}

  Module module() {
    Module kernels;
    while (at_ < tokens_.size()) {
      const std::string& word = next();
      if (word == ".version" || word == ".address_size") {
        next();
      } else if (word == ".target") {
        if (std::strtol(next().c_str() + std::strlen("sm_"), nullptr, 10) > architecture) {
          reject("the target is newer than the device");
        }
      } else if (word == ".global" || word == ".const") {
        table();
      } else if (word == ".shared") {
        place(variable(), module_shared_bytes_, module_symbols_);
        expect(";");
      } else if (word == ".entry") {
        const std::string& name = next();
        kernels[name] = kernel();
      } else if (word != ".visible" && word != ".weak") {
        reject("the double's PTX interpreter lacks the directive " + word);
      }
    }
    return kernels;
  }

private:
  using Symbols = std::map<std::string, Word>;

  const std::string& peek(std::size_t ahead = 0) {
    if (at_ + ahead >= tokens_.size()) {
      reject("the text ends early");
    }
    return tokens_[at_ + ahead];
  }

  const std::string& next() {
    const std::string& token = peek();
    ++at_;
    return token;
  }

  bool accept(const char* token) { return peek() == token && !next().empty(); }

  void expect(const char* token) {
    if (!accept(token)) {
      reject(std::string("expected ") + token + " and found " + peek());
    }
  }

  Word number() { return accept("-") ? -number_of(next()) : number_of(next()); }

  Variable variable() {
    Variable result;
    // After .ptr, an alignment is that of what is pointed to.
    for (bool is_pointer = false; peek()[0] == '.';) {
      const std::string& word = next();
      is_pointer |= word.starts_with(".ptr");
      if (word.ends_with(".align")) {
        const Word alignment = number();
        result.alignment = is_pointer ? result.alignment : alignment;
      } else if (!is_pointer) {
        result.element_bytes = std::strtoul(word.c_str() + 2, nullptr, 10) / 8;
      }
    }
    result.name = next();
    result.bytes = result.element_bytes;
    result.alignment = std::max(result.alignment, result.element_bytes);
    if (accept("[")) {
      result.bytes *= number();
      expect("]");
    }
    return result;
  }

  static std::size_t place(const Variable& declared, std::size_t& end, Symbols& symbols) {
    const std::size_t start =
        (end + declared.alignment - 1) / declared.alignment * declared.alignment;
    symbols[declared.name] = start;
    end = start + declared.bytes;
    return start;
  }

  void table() {
    const Variable declared = variable();
    std::size_t end = tables_.size();
    std::size_t at = place(declared, end, module_symbols_);
    module_symbols_[declared.name] += table_window;
    tables_.resize(end);
    if (accept("=")) {
      const bool is_list = accept("{");
      do {
        const Word value = number();
        std::memcpy(&tables_.at(at), &value, declared.element_bytes);
        at += declared.element_bytes;
      } while (accept(","));
      at_ += is_list ? 1 : 0;
    }
    expect(";");
  }

  Kernel kernel() {
    kernel_ = {};
    kernel_.tables = tables_;
    kernel_.shared_bytes = module_shared_bytes_;
    kernel_.registers.resize(special_count);
    symbols_ = module_symbols_;
    registers_ = {{"%laneid", laneid}, {"_", sink}};
    int number = 0;
    for (const std::string name : {"%tid.", "%ntid.", "%ctaid.", "%nctaid."}) {
      for (const char axis : {'x', 'y', 'z'}) {
        registers_[name + axis] = number++;
      }
    }
    signature();
    body();
    return std::move(kernel_);
  }

  void signature() {
    expect("(");
    while (accept(".param")) {
      const Variable declared = variable();
      kernel_.parameters.push_back(
          {place(declared, kernel_.parameter_bytes, symbols_), declared.bytes});
      accept(",");
    }
    expect(")");
    while (!accept("{")) {
      const std::string& directive = next();
      Extent extent{1, 1, 1};
      std::size_t axis = 0;
      do {
        extent.at(axis++) = number();
      } while (accept(","));
      if (directive == ".maxntid") {
        kernel_.max_threads = extent[0] * extent[1] * extent[2];
      } else if (directive == ".reqntid") {
        kernel_.required_block = extent;
      }
    }
  }

  void body() {
    std::map<std::string, int> labels;
    targets_.clear();
    for (int depth = 1; depth > 0;) {
      if (accept("{")) {
        ++depth;
      } else if (accept("}")) {
        --depth;
      } else if (peek(1) == ":") {
        labels[next()] = static_cast<int>(kernel_.instructions.size());
        next();
      } else if (peek()[0] == '.') {
        declaration();
      } else {
        instruction();
      }
    }
    kernel_.instructions.emplace_back().flow = Flow::exit;
    for (const auto& [position, label] : targets_) {
      if (!labels.contains(label)) {
        reject("there is no label " + label);
      }
      kernel_.instructions[position].argument = labels[label];
    }
  }

  int add_register(Word value) {
    kernel_.registers.push_back(value);
    return static_cast<int>(kernel_.registers.size()) - 1;
  }

  void declaration() {
    const std::string& word = next();
    if (word == ".local") {
      place(variable(), kernel_.local_bytes, symbols_);
    } else if (word == ".shared") {
      place(variable(), kernel_.shared_bytes, symbols_);
    } else if (word.starts_with(".reg")) {
      at_ += peek()[0] == '.' ? 1 : 0;
      do {
        const std::string& name = next();
        const bool is_family = accept("<");
        const Word count = is_family ? number() : 1;
        for (Word i = 0; i < count; ++i) {
          registers_[is_family ? name + std::to_string(i) : name] = add_register(~Word{0});
        }
        at_ += is_family ? 1 : 0;
      } while (accept(","));
    } else if (word == ".pragma") {
      while (peek() != ";") {
        next();
      }
    } else {
      reject("the double's PTX interpreter lacks the directive " + word);
    }
    expect(";");
  }

  int value() {
    if (peek() == "-" || std::isdigit(peek()[0]) != 0) {
      return add_register(number());
    }
    const std::string& name = next();
    if (symbols_.contains(name)) {
      return add_register(symbols_[name]);
    }
    if (!registers_.contains(name)) {
      reject("the name " + name + " is not declared");
    }
    return registers_[name];
  }

  Operand operand() {
    Operand result;
    if (accept("[")) {
      result.registers = {value()};
      result.offset = accept("+") ? number() : 0;
      expect("]");
      return result;
    }
    const bool is_list = accept("{");
    do {
      result.registers.push_back(value());
    } while (accept(is_list ? "," : "|"));
    at_ += is_list ? 1 : 0;
    return result;
  }

  void instruction() {
    Instruction result;
    for (std::size_t ahead = 0; peek(ahead) != ";"; ++ahead) {
      result.text += peek(ahead) + ' ';
    }
    if (accept("@")) {
      result.is_guard_negated = accept("!");
      result.guard = value();
    }
    const std::vector<std::string> words = split_at_dots(next());
    if (words[0] == "bra") {
      result.flow = Flow::branch;
      targets_[kernel_.instructions.size()] = next();
    } else {
      std::vector<Operand> operands;
      while (peek() != ";") {
        operands.push_back(operand());
        accept(",");
      }
      decode(result, words, operands);
    }
    expect(";");
    kernel_.instructions.push_back(std::move(result));
  }

  std::vector<std::string> tokens_;
  std::size_t at_ = 0;
  Symbols module_symbols_;
  std::vector<std::byte> tables_;
  std::size_t module_shared_bytes_ = 0;

  Kernel kernel_;
  Symbols symbols_;
  std::map<std::string, int> registers_;
  std::map<std::size_t, std::string> targets_;
};

} // namespace

Module parse(std::string_view text) { return Parser(text).module(); }

} // namespace cuda_double::ptx
