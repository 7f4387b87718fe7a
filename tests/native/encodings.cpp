// Writes every form of instruction that the assembler has to the given file, and prints each as
// objdump should read it, in Intel's syntax and without spaces.
#include <fstream>
#include <iostream>
#include <sstream>
#include <string>

#include "jit/assembler.hpp"

using namespace plgp::jit;

namespace {

const std::string kGenerals[] = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp",
                                 "rsi", "rdi", "r8",  "r9",  "r10"};

std::string ymm(int number) { return "ymm" + std::to_string(number); }

std::string hex(long value) {
  std::ostringstream text;
  text << "0x" << std::hex << value;
  return text.str();
}

std::string text_of(Place place) {
  if (place.kind == Place::kRegister) return ymm(place.number);
  return "YMMWORDPTR[" + kGenerals[place.number] +
         (place.kind == Place::kIndexed ? "+rax*1+" : "+") + hex(place.offset) + "]";
}

}  // namespace

int main(int, char** arguments) {
  const std::pair<Opcode, const char*> binary[] = {
      {kAnd, "vandps"},      {kXor, "vxorps"},        {kAndNot, "vandnps"},  {kPlus, "vaddps"},
      {kTimes, "vmulps"},    {kMinus, "vsubps"},      {kMin, "vminps"},      {kDivide, "vdivps"},
      {kMax, "vmaxps"},      {kPlusInts, "vpaddd"},   {kEqual, "vcmpeqps"},  {kLess, "vcmpltps"},
      {kAtMost, "vcmpleps"}, {kUnequal, "vcmpneqps"}, {kGreater, "vcmpgtps"}};
  const std::pair<Opcode, const char*> unary[] = {
      {kLoad, "vmovups"}, {kSqrt, "vsqrtps"}, {kRound, "vcvtps2dq"}};
  std::vector<Place> places;
  for (uint8_t number = 0; number < 16; ++number) places.push_back({Place::kRegister, number});
  for (General base : {kRdx, kRsi, kRdi}) {
    for (int32_t offset : {0, 96, 128, 70000}) {
      places.push_back({Place::kMemory, base, offset});
      places.push_back({Place::kIndexed, base, offset});
    }
  }

  Assembler code;
  code.enter();
  std::cout << "endbr64\n";
  for (int to = 0; to < 16; ++to) {
    for (size_t i = 0; i < places.size(); ++i) {
      const int left = (to + i) % 16, mask = (to + 3 * i) % 16;
      const std::string right = text_of(places[i]), all = ymm(to) + "," + ymm(left) + "," + right;
      for (const auto& [opcode, name] : binary) {
        code.vector(opcode, to, left, places[i]);
        std::cout << name << all << "\n";
      }
      for (const auto& [opcode, name] : unary) {
        code.vector(opcode, to, 0, places[i]);
        std::cout << name << ymm(to) << "," << right << "\n";
      }
      code.vector(kBlend, to, left, places[i], mask);
      code.vector(kStore, to, 0, places[i]);
      std::cout << "vblendvps" << all << "," << ymm(mask) << "\nvmovups" << right << "," << ymm(to)
                << "\n";
    }
  }
  for (General stride : {kR8, kR9}) {
    code.index(stride, 0x7FFFFF);
    std::cout << "imulrax," << kGenerals[stride] << ",0x7fffff\n";
  }
  for (General pointer : {kRsi, kRdi}) {
    code.advance(pointer, 64);
    code.repeat_while_below(pointer, kRcx, 4);
    std::cout << "add" << kGenerals[pointer] << ",0x40\ncmp" << kGenerals[pointer]
              << ",rcx\njb0x4\n";
    code.mark(pointer, 1024);
    code.repeat_while_below(pointer, kR10, 4);
    std::cout << "lear10,[" << kGenerals[pointer] << "+0x400]\ncmp" << kGenerals[pointer]
              << ",r10\njb0x4\n";
  }
  code.leave();
  std::cout << "vzeroupper\nret\n";
  std::ofstream(arguments[1], std::ios::binary)
      .write(reinterpret_cast<const char*>(code.data()), code.size());
}
