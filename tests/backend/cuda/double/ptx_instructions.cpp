// What each PTX instruction does. All choices are made once, as the module loads.
#include <cuda.h>

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cstring>

#include "halves.hpp"
#include "ptx.hpp"

namespace cuda_double::ptx {
namespace {

__extension__ using Wide = __int128;

struct Type {
  enum Kind { natural, integer, real, brain } kind = natural;
  unsigned bits = 0;

  [[nodiscard]] bool is_float() const { return kind >= real; }

  /// Extends the type's own bits to all of a word.
  [[nodiscard]] Word extend(Word word) const {
    const unsigned spare = 64 - bits;
    return kind == integer ? static_cast<Word>(static_cast<std::int64_t>(word << spare) >> spare)
                           : word << spare >> spare;
  }

  [[nodiscard]] Wide whole(Word word) const {
    return kind == integer ? Wide{static_cast<std::int64_t>(extend(word))} : Wide{extend(word)};
  }

  [[nodiscard]] double number(Word word) const {
    if (bits == 32) {
      return std::bit_cast<float>(static_cast<std::uint32_t>(word));
    }
    return bits == 64 ? std::bit_cast<double>(word) : half().decode(word);
  }

  [[nodiscard]] Word word(double number) const {
    if (bits == 32) {
      return std::bit_cast<std::uint32_t>(static_cast<float>(number));
    }
    return bits == 64 ? std::bit_cast<Word>(number) : half().encode(number);
  }

  [[nodiscard]] const HalfFormat& half() const { return kind == brain ? bfloat16 : float16; }
};

const std::map<std::string, Type> types_by_name{
    {"pred", {Type::natural, 1}}, {"b8", {Type::natural, 8}},   {"b16", {Type::natural, 16}},
    {"b32", {Type::natural, 32}}, {"b64", {Type::natural, 64}}, {"u8", {Type::natural, 8}},
    {"u16", {Type::natural, 16}}, {"u32", {Type::natural, 32}}, {"u64", {Type::natural, 64}},
    {"s8", {Type::integer, 8}},   {"s16", {Type::integer, 16}}, {"s32", {Type::integer, 32}},
    {"s64", {Type::integer, 64}}, {"f16", {Type::real, 16}},    {"bf16", {Type::brain, 16}},
    {"f32", {Type::real, 32}},    {"f64", {Type::real, 64}}};

// The outcomes of a comparison, and those for which each operator holds.
constexpr unsigned less = 1, equal = 2, greater = 4, unordered = 8;
const std::map<std::string, unsigned> outcomes_by_name{
    {"lt", less},       {"le", less | equal},    {"eq", equal},
    {"gt", greater},    {"ge", greater | equal}, {"ne", less | greater},
    {"lo", less},       {"ls", less | equal},    {"hi", greater},
    {"nan", unordered}, {"hs", greater | equal}, {"num", less | equal | greater}};

template <typename Number> unsigned outcome(Number a, Number b) {
  if (a == b) {
    return equal;
  }
  return a < b ? less : (a > b ? greater : unordered);
}

template <typename Body> void each_lane(Mask lanes, Body body) {
  for (; lanes != 0; lanes &= lanes - 1) {
    body(std::countr_zero(lanes));
  }
}

enum class Space { generic, global, local, shared, parameter };

// Finds the bytes of a warp's accesses, which mostly lie in one allocation.
class Locator {
public:
  Locator(Warp& warp, Space space, std::size_t bytes, Access access)
      : warp_(warp), space_(space), bytes_(bytes), access_(access) {}

  std::byte* operator()(Address address, int lane) {
    if ((address & (bytes_ - 1)) != 0) {
      fault("a misaligned address");
    }
    const bool is_generic = space_ == Space::generic;
    if (space_ == Space::parameter) {
      return inside(warp_.parameters, address);
    }
    if (space_ == Space::local || (is_generic && (address & local_window) != 0)) {
      const std::size_t size = warp_.local.size() / warp_size;
      return inside(std::span(warp_.local).subspan(lane * size, size), address);
    }
    if (space_ == Space::shared || (is_generic && (address & shared_window) != 0)) {
      return inside(warp_.shared, address);
    }
    if (address >> 32U == table_window >> 32U) {
      return inside(warp_.tables, address);
    }
    if (address < start_ || address - start_ + bytes_ > memory_.size()) {
      device_bytes(address, bytes_, access_, access_ == Access::read ? "a load" : "a store");
      Allocation& allocation = *allocation_at(address);
      start_ = allocation.start;
      memory_ = allocation.bytes;
    }
    return &memory_[address - start_];
  }

private:
  [[nodiscard]] std::byte* inside(std::span<std::byte> memory, Address address) const {
    const std::size_t offset = static_cast<std::uint32_t>(address);
    if (offset + bytes_ > memory.size()) {
      fault("an access outside the kernel's own variables");
    }
    return &memory[offset];
  }

  Warp& warp_;
  Space space_;
  std::size_t bytes_;
  Access access_;
  Address start_ = 0;
  std::span<std::byte> memory_;
};

Word load_word(const std::byte* place, unsigned bits) {
  Word word = 0;
  // Constant sizes spare the common cases a call.
  if (bits == 64) {
    std::memcpy(&word, place, 8);
  } else if (bits == 32) {
    std::memcpy(&word, place, 4);
  } else {
    std::memcpy(&word, place, bits / 8);
  }
  return word;
}

Word permute_bytes(Word low, Word high, Word selectors) {
  const Word bytes = high << 32U | (low & UINT32_MAX);
  Word result = 0;
  for (unsigned i = 0; i < 4; ++i, selectors >>= 4U) {
    const Word byte = bytes >> (8 * (selectors & 7U)) & 0xFFU;
    result |= ((selectors & 8U) != 0 ? (byte >> 7U) * 0xFF : byte) << (8 * i);
  }
  return result;
}

Word low_bits(Word count) { return count >= 64 ? ~Word{0} : (Word{1} << count) - 1; }

// Orders -0 before +0, and prefers a number to a NaN.
double least(double a, double b) { return a == b && std::signbit(b) ? b : std::fmin(a, b); }

class Decoder {
public:
  Decoder(const std::vector<std::string>& words, const std::vector<Operand>& operands)
      : name_(words[0]), operands_(operands) {
    for (const std::string& word : std::span(words).subspan(1)) {
      if (types_by_name.contains(word)) {
        types_.push_back(types_by_name.at(word));
      } else {
        modifiers_.push_back(word);
      }
    }
  }

  /// Returns false if the name or any modifier is unknown.
  bool decode(Instruction& instruction) {
    if (name_ == "ret" || name_ == "exit") {
      instruction.flow = Flow::exit;
    } else if (name_ == "trap") {
      instruction.action = [](Warp&, Mask) { fault("a trap"); };
    } else if ((name_ == "bar" || name_ == "barrier") && take("sync")) {
      take("aligned");
      instruction.flow = take("warp") ? Flow::meeting : Flow::barrier;
      instruction.argument = at(0);
      instruction.action = [](Warp&, Mask) {};
    } else if (name_ == "shfl" && take("sync")) {
      instruction.flow = Flow::meeting;
      instruction.argument = at(4);
      instruction.action = shuffle();
    } else if (!types_.empty()) {
      instruction.action = with_rounding(typed_action());
    }
    return modifiers_.empty() && (instruction.action || instruction.flow == Flow::exit);
  }

private:
  bool take(const char* modifier) { return std::erase(modifiers_, modifier) > 0; }

  [[nodiscard]] int at(std::size_t operand) const {
    return operand < operands_.size() ? operands_[operand].registers[0] : int{sink};
  }

  template <typename Function> [[nodiscard]] Action lanewise(Function function) const {
    return [function, d = at(0), a = at(1), b = at(2), c = at(3)](Warp& warp, Mask lanes) {
      Register* const r = warp.registers.data();
      const Function local = function;
      each_lane(lanes, [&](int i) { r[d][i] = local(r[a][i], r[b][i], r[c][i]); });
    };
  }

  // A double holds enough bits that rounding its result again gives a float's own result.
  template <typename Function> [[nodiscard]] Action on_numbers(Function function) const {
    return lanewise([function, t = types_[0]](Word a, Word b, Word) {
      return t.word(function(t.number(a), t.number(b)));
    });
  }

  Action with_rounding(Action action) {
    take("rn");
    const int mode = take("rz")   ? FE_TOWARDZERO
                     : take("rm") ? FE_DOWNWARD
                     : take("rp") ? FE_UPWARD
                                  : FE_TONEAREST;
    if (mode == FE_TONEAREST || !action) {
      return action;
    }
    if (types_[0].bits == 16) {
      return {};
    }
    return [action = std::move(action), mode](Warp& warp, Mask lanes) {
      const int before = std::fegetround();
      std::fesetround(mode);
      action(warp, lanes);
      std::fesetround(before);
    };
  }

  Action typed_action() {
    take("ftz");
    if (name_ == "ld" || name_ == "st" || name_ == "atom" || name_ == "red") {
      return memory_access();
    }
    if (name_ == "mov") {
      return move();
    }
    if (name_ == "cvta") {
      const Address window = take("local") ? local_window : (take("shared") ? shared_window : 0);
      take("global");
      take("const");
      return lanewise(
          [step = take("to") ? -window : window](Word a, Word, Word) { return a + step; });
    }
    if (name_ == "cvt") {
      return types_.size() == 2 ? conversion(types_[0], types_[1]) : Action();
    }
    if (name_ == "selp") {
      return lanewise([](Word a, Word b, Word c) { return (c & 1U) != 0 ? a : b; });
    }
    if (name_ == "setp") {
      return comparison();
    }
    if (types_[0].is_float()) {
      return float_arithmetic();
    }
    Action action = integer_arithmetic();
    return action ? action : bit_operation();
  }

  Action memory_access() {
    for (const char* hint : {"nc", "volatile", "relaxed", "gpu", "sys", "v2", "v4"}) {
      take(hint);
    }
    const Space space = take("global") || take("const") ? Space::global
                        : take("local")                 ? Space::local
                        : take("shared")                ? Space::shared
                        : take("param")                 ? Space::parameter
                                                        : Space::generic;
    if (name_ == "atom" || name_ == "red") {
      return atomic(space);
    }
    const bool is_load = name_ == "ld";
    return [space, is_load, t = types_[0], values = operands_.at(is_load ? 0 : 1).registers,
            address = operands_.at(is_load ? 1 : 0)](Warp& warp, Mask lanes) {
      Locator locate(warp, space, values.size() * t.bits / 8,
                     is_load ? Access::read : Access::write);
      const Register& base = warp.registers[address.registers[0]];
      each_lane(lanes, [&](int i) {
        std::byte* place = locate(base[i] + address.offset, i);
        for (const int value : values) {
          if (is_load) {
            warp.registers[value][i] = t.extend(load_word(place, t.bits));
          } else {
            std::memcpy(place, &warp.registers[value][i], t.bits / 8);
          }
          place += t.bits / 8;
        }
      });
    };
  }

  Action atomic(Space space) {
    const bool is_swap = take("cas");
    if (!is_swap && !take("add")) {
      return {};
    }
    const std::size_t first = name_ == "atom" ? 1 : 0;
    return [space, is_swap, t = types_[0], d = first == 1 ? at(0) : int{sink}, b = at(first + 1),
            c = at(first + 2), address = operands_.at(first)](Warp& warp, Mask lanes) {
      ledger().calls.back().is_deterministic = false;
      Locator locate(warp, space, t.bits / 8, Access::write);
      std::vector<Register>& r = warp.registers;
      each_lane(lanes, [&](int i) {
        std::byte* const place = locate(r[address.registers[0]][i] + address.offset, i);
        const Word old = load_word(place, t.bits);
        const Word sum = t.is_float() ? t.word(t.number(old) + t.number(r[b][i])) : old + r[b][i];
        const Word swapped = old == t.extend(r[b][i]) ? r[c][i] : old;
        std::memcpy(place, is_swap ? &swapped : &sum, t.bits / 8);
        r[d][i] = old;
      });
    };
  }

  // Either side may be a list, of the parts of the other.
  Action move() {
    const std::vector<int>& to = operands_.at(0).registers;
    const std::vector<int>& from = operands_.at(1).registers;
    if (to.size() == 1 && from.size() == 1) {
      return lanewise([](Word a, Word, Word) { return a; });
    }
    return [to, from, bits = types_[0].bits](Warp& warp, Mask lanes) {
      each_lane(lanes, [&](int i) {
        Word word = 0;
        for (std::size_t part = 0; part < from.size(); ++part) {
          const std::size_t width = bits / from.size();
          word |= (warp.registers[from[part]][i] & low_bits(width)) << (part * width);
        }
        for (std::size_t part = 0; part < to.size(); ++part) {
          warp.registers[to[part]][i] = word >> (part * bits / to.size());
        }
      });
    };
  }

  Action shuffle() {
    enum Mode { up, down, butterfly, indexed };
    const Mode mode = take("up") ? up : take("down") ? down : take("bfly") ? butterfly : indexed;
    take("idx");
    const std::vector<int>& results = operands_.at(0).registers;
    return [mode, d = results[0], p = results.size() > 1 ? results[1] : int{sink}, a = at(1),
            b = at(2), c = at(3), m = at(4)](Warp& warp, Mask lanes) {
      std::vector<Register>& r = warp.registers;
      const Register source = r[a];
      each_lane(lanes, [&](int i) {
        const auto step = static_cast<int>(r[b][i] & 31U);
        const auto segment = static_cast<int>(r[c][i] >> 8U & 31U);
        const int limit = (i & segment) | (static_cast<int>(r[c][i] & 31U) & ~segment);
        const int wanted =
            std::array{i - step, i + step, i ^ step, (i & segment) | (step & ~segment)}[mode];
        const bool is_in_range = mode == up ? wanted >= limit : wanted <= limit;
        const int other = is_in_range ? wanted : i;
        if ((r[m][i] >> i & (r[m][i] & lanes) >> other & 1U) == 0) {
          fault("a shuffle with a lane that takes no part");
        }
        r[d][i] = source[other];
        r[p][i] = is_in_range ? 1 : 0;
      });
    };
  }

  Action conversion(Type to, Type from) {
    if (!from.is_float() && !to.is_float()) {
      return lanewise([=](Word a, Word, Word) { return to.extend(from.extend(a)); });
    }
    if (!from.is_float()) {
      return lanewise([=](Word a, Word, Word) {
        const auto exact = static_cast<long double>(from.whole(a));
        return to.word(to.bits == 32 ? static_cast<float>(exact) : static_cast<double>(exact));
      });
    }
    using Rounding = double (*)(double);
    const Rounding round = take("rni")   ? Rounding{std::nearbyint}
                           : take("rzi") ? Rounding{std::trunc}
                           : take("rmi") ? Rounding{std::floor}
                           : take("rpi") ? Rounding{std::ceil}
                                         : Rounding{[](double x) { return x; }};
    const bool saturates = take("sat");
    if (to.is_float()) {
      return lanewise([=](Word a, Word, Word) {
        const double x = round(from.number(a));
        return to.word(saturates ? std::fmin(std::fmax(x, 0.0), 1.0) : x);
      });
    }
    const Wide most = low_bits(to.kind == Type::integer ? to.bits - 1 : to.bits);
    const Wide fewest = to.kind == Type::integer ? -most - 1 : 0;
    return lanewise([=](Word a, Word, Word) {
      const double x = round(from.number(a));
      const Wide whole = std::isnan(x) ? 0 : static_cast<Wide>(std::clamp(x, -0x1p70, 0x1p70));
      return static_cast<Word>(std::clamp(whole, fewest, most));
    });
  }

  Action comparison() {
    if (modifiers_.size() != 1 || operands_.at(0).registers.size() != 1) {
      return {};
    }
    const std::string& name = modifiers_[0];
    const bool or_unordered = name.size() == 3 && name[2] == 'u';
    const auto found = outcomes_by_name.find(or_unordered ? name.substr(0, 2) : name);
    if (found == outcomes_by_name.end()) {
      return {};
    }
    modifiers_.clear();
    const unsigned wanted = found->second | (or_unordered ? unordered : 0);
    const Type t = types_[0];
    if (t.is_float()) {
      return lanewise(
          [=](Word a, Word b, Word) { return (outcome(t.number(a), t.number(b)) & wanted) != 0; });
    }
    // With the sign bit flipped, signed numbers compare as unsigned ones.
    const Word flip = t.kind == Type::integer ? Word{1} << 63U : 0;
    return lanewise([=, spare = 64 - t.bits](Word a, Word b, Word) {
      return (outcome(a << spare ^ flip, b << spare ^ flip) & wanted) != 0;
    });
  }

  Action float_arithmetic() {
    take("approx");
    take("full");
    if (name_ == "add") {
      return on_numbers(std::plus());
    }
    if (name_ == "sub") {
      return on_numbers(std::minus());
    }
    if (name_ == "mul") {
      return on_numbers(std::multiplies());
    }
    if (name_ == "fma" || name_ == "mad") {
      return lanewise([t = types_[0]](Word a, Word b, Word c) {
        const auto single = [&](Word word) { return static_cast<float>(t.number(word)); };
        return t.word(t.bits == 32 ? std::fma(single(a), single(b), single(c))
                                   : std::fma(t.number(a), t.number(b), t.number(c)));
      });
    }
    if (name_ == "min" || name_ == "max") {
      return on_numbers([sign = name_ == "min" ? 1 : -1, keeps = take("NaN")](double a, double b) {
        return keeps && std::isunordered(a, b) ? a + b : sign * least(sign * a, sign * b);
      });
    }
    static const std::map<std::string, double (*)(double, double)> functions{
        {"div", [](double a, double b) { return a / b; }},
        {"copysign", [](double a, double b) { return std::copysign(b, a); }},
        {"neg", [](double a, double) { return -a; }},
        {"abs", [](double a, double) { return std::abs(a); }},
        {"rcp", [](double a, double) { return 1 / a; }},
        {"sqrt", [](double a, double) { return std::sqrt(a); }},
        {"rsqrt", [](double a, double) { return 1 / std::sqrt(a); }},
        {"ex2", [](double a, double) { return std::exp2(a); }},
        {"lg2", [](double a, double) { return std::log2(a); }},
        {"sin", [](double a, double) { return std::sin(a); }},
        {"cos", [](double a, double) { return std::cos(a); }},
        {"tanh", [](double a, double) { return std::tanh(a); }}};
    return functions.contains(name_) ? on_numbers(functions.at(name_)) : Action();
  }

  Action integer_arithmetic() {
    const Type t = types_[0];
    if (name_ == "add") {
      return lanewise([](Word a, Word b, Word) { return a + b; });
    }
    if (name_ == "sub") {
      return lanewise([](Word a, Word b, Word) { return a - b; });
    }
    if (name_ == "mul" || name_ == "mad") {
      const Word addend = name_ == "mad" ? ~Word{0} : 0;
      if (take("hi")) {
        return lanewise([=](Word a, Word b, Word c) {
          __extension__ using Product = unsigned __int128;
          const Product product = static_cast<Product>(t.whole(a)) * t.whole(b);
          return static_cast<Word>(product >> t.bits) + (c & addend);
        });
      }
      take("lo");
      take("wide");
      return lanewise(
          [=](Word a, Word b, Word c) { return t.extend(a) * t.extend(b) + (c & addend); });
    }
    if (name_ == "div" || name_ == "rem") {
      // The hardware does not trap on zero, and compilers may divide ahead of the test.
      return lanewise([t, is_quotient = name_ == "div"](Word a, Word b, Word) {
        const Wide x = t.whole(a);
        const Wide y = t.whole(b);
        return static_cast<Word>(y == 0 ? -1 : (is_quotient ? x / y : x % y));
      });
    }
    if (name_ == "min" || name_ == "max") {
      return lanewise([t, is_min = name_ == "min"](Word a, Word b, Word) {
        return (t.whole(a) < t.whole(b)) == is_min ? a : b;
      });
    }
    if (name_ == "neg" || name_ == "abs") {
      return lanewise([t, always = name_ == "neg"](Word a, Word, Word) {
        return always || t.whole(a) < 0 ? -a : a;
      });
    }
    return {};
  }

  Action bit_operation() {
    const Type t = types_[0];
    if (name_ == "and") {
      return lanewise([](Word a, Word b, Word) { return a & b; });
    }
    if (name_ == "or") {
      return lanewise([](Word a, Word b, Word) { return a | b; });
    }
    if (name_ == "shl") {
      return lanewise(
          [](Word a, Word b, Word) { return (b & UINT32_MAX) < 64 ? a << (b & 63U) : 0; });
    }
    if (name_ == "shf" && take("wrap")) {
      return lanewise([is_left = take("l") || !take("r")](Word a, Word b, Word c) {
        const Word both = b << 32U | (a & UINT32_MAX);
        return is_left ? both << (c & 31U) >> 32U : both >> (c & 31U);
      });
    }
    if (name_ == "bfi") {
      return [d = at(0), a = at(1), b = at(2), c = at(3), n = at(4)](Warp& warp, Mask lanes) {
        std::vector<Register>& r = warp.registers;
        each_lane(lanes, [&](int i) {
          const Word start = r[c][i] & 63U;
          const Word field = low_bits(r[n][i] & 0xFFU) << start;
          r[d][i] = (r[b][i] & ~field) | (r[a][i] << start & field);
        });
      };
    }
    static const std::map<std::string, Word (*)(Type, Word, Word, Word)> functions{
        {"xor", [](Type, Word a, Word b, Word) { return a ^ b; }},
        {"not", [](Type, Word a, Word, Word) { return ~a; }},
        {"prmt", [](Type, Word a, Word b, Word c) { return permute_bytes(a, b, c); }},
        {"popc", [](Type u, Word a, Word, Word) -> Word { return std::popcount(u.extend(a)); }},
        {"clz",
         [](Type u, Word a, Word, Word) -> Word { return u.bits - std::bit_width(u.extend(a)); }},
        {"shr",
         [](Type u, Word a, Word b, Word) -> Word {
           return u.whole(a) >> std::min<Word>(b & UINT32_MAX, 64);
         }},
        {"bfe", [](Type u, Word a, Word b, Word c) -> Word {
           const Type field{u.kind, std::min<unsigned>(c & 0xFFU, 64)};
           return field.bits == 0 ? 0 : field.extend(u.whole(a) >> std::min<Word>(b & 0xFFU, 64));
         }}};
    if (!functions.contains(name_)) {
      return {};
    }
    return lanewise([t, function = functions.at(name_)](Word a, Word b, Word c) {
      return function(t, a, b, c);
    });
  }

  const std::string& name_;
  const std::vector<Operand>& operands_;
  std::vector<Type> types_;
  std::vector<std::string> modifiers_;
};

} // namespace

void decode(Instruction& instruction, const std::vector<std::string>& words,
            const std::vector<Operand>& operands) {
  if (!Decoder(words, operands).decode(instruction)) {
    refuse(CUDA_ERROR_INVALID_PTX, "the double's PTX interpreter lacks " + instruction.text);
  }
}

} // namespace cuda_double::ptx
