// An xclbin with no bitstream, which is all that XRT's no-op shim needs. The layout is that of XRT's
// xclbin.h.
#pragma once

#include <cstdint>
#include <map>
#include <sstream>
#include <string>

namespace lockstep::test {

/// A packed record of little-endian numbers and zero-padded texts.
struct Record {
  Record& number(std::uint64_t value, std::size_t size) {
    for (std::size_t at = 0; at < size; ++at, value >>= 8) bytes += static_cast<char>(value);
    return *this;
  }
  Record& text(const std::string& value, std::size_t size) {
    bytes += value + std::string(size - value.size(), '\0');
    return *this;
  }
  Record& zeros(std::size_t size) { return number(0, size); }

  std::string bytes;
};

/// Describes one instance of the kernel of a kernel.xml, as Vitis's linker would.
inline std::string empty_xclbin(const std::string& kernel_xml) {
  constexpr std::uint64_t kBase = 0x1800000;
  constexpr std::size_t kHeaderBytes = 456, kEntryBytes = 40;
  std::string xml = R"(<project name="p"><platform><device name="d"><core name="c">)";
  std::istringstream lines(kernel_xml);
  for (std::string line; std::getline(lines, line);) {
    for (const char* tag : {"<kernel ", "<port ", "<arg "})
      xml += line.find(tag) != std::string::npos ? line : "";
  }
  xml +=
      R"(<instance name="one"><addrRemap base="0x1800000" range="0x1000" port="s_axi_control"/></instance>)"
      "</kernel></core></device></platform></project>";

  enum Section : std::uint8_t { metadata = 2, banks = 6, connections = 7, kernels = 8 };
  const std::map<Section, std::string> sections = {
      {metadata, xml},
      {banks,
       Record().number(1, 8).number(1, 1).number(1, 7).number(1 << 20, 8).zeros(8).text("bank0", 16).bytes},
      {connections, Record().number(1, 4).zeros(12).bytes},
      {kernels, Record().number(1, 8).number(1, 8).number(kBase, 8).text("lockstep_kernel:one", 64).bytes}};

  const std::size_t start = kHeaderBytes + kEntryBytes * sections.size();
  Record table, body;
  for (const auto& [kind, bytes] : sections) {
    table.number(kind, 24).number(start + body.bytes.size(), 8).number(bytes.size(), 8);
    body.text(bytes, (bytes.size() + 7) / 8 * 8);
  }
  Record header;
  header.text("xclbin2", 8).number(0xffffffff, 288).number(1, 8);           // no signature; an id
  header.number(start + body.bytes.size(), 26).number(2, 1).number(1, 21);  // the length; version 2.1
  header.text("none", 64).text(std::string(16, '\1'), 32).number(sections.size(), 8);  // platform, uuid
  return header.bytes + table.bytes + body.bytes;
}

}  // namespace lockstep::test
