#include "exchange/npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/files.h"
#include "core/text.h"

namespace dnnbench {
namespace {

static_assert(std::endian::native == std::endian::little);
constexpr std::string_view kMagic = "\x93NUMPY";

struct Header {
  std::string type;
  bool fortran_order = false;
  Dims shape;
  std::string_view data;
};

// The text from a key of the header's Python dictionary up to `end`.
std::string_view entry(std::string_view header, std::string_view key, std::string_view begin,
                       std::string_view end) {
  const std::size_t colon = header.find(':', header.find(key));
  const std::size_t from = header.find_first_of(begin, colon);
  const std::size_t to =
      from == std::string_view::npos ? from : header.find_first_of(end, from + 1);
  if (to == std::string_view::npos) throw InputError("its header has no valid {}", key);
  return trim(header.substr(from + 1, to - from - 1));
}

Header parse_header(std::string_view file) {
  if (file.starts_with("PK"))
    throw InputError("it is a zip archive, such as .npz or .pt; write it with numpy.save");
  if (!file.starts_with(kMagic) || file.size() < 12)
    throw InputError("it is not a .npy file; write it with numpy.save");
  const std::size_t length_bytes = file[6] == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, &file[8], length_bytes);
  file.remove_prefix(8 + length_bytes);
  if (length > file.size()) throw InputError("it is cut short within its header");
  const std::string_view text = file.substr(0, length);

  Header header{std::string(entry(text, "descr", "'\"[", "'\"]")),
                entry(text, "fortran_order", ":", ",}") == "True",
                {},
                file.substr(length)};
  for (const std::string& extent : split(entry(text, "shape", "(", ")"), ',')) {
    if (!extent.empty())
      header.shape.push_back(parse_integer(extent, "each size in its header", 0, kLargestSize));
  }
  return header;
}

template <class T>
void decode(const Header& header, std::vector<double>& values) {
  if (header.data.size() != values.size() * sizeof(T)) {
    throw InputError("it holds {} bytes of data, but its shape and type need {}",
                     header.data.size(), values.size() * sizeof(T));
  }
  const bool swapped = header.type.front() == '>';
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::array<char, sizeof(T)> bytes;
    std::memcpy(bytes.data(), header.data.data() + i * sizeof(T), sizeof(T));
    if (swapped) std::ranges::reverse(bytes);
    if constexpr (std::is_enum_v<T>) {
      values[i] = widen(bits_as<T>(bytes));
    } else {
      values[i] = static_cast<double>(bits_as<T>(bytes));
    }
  }
}

std::vector<double> read_values(const Header& header) {
  using Decoder = std::pair<std::string_view, void (*)(const Header&, std::vector<double>&)>;
  static constexpr auto kDecoders = std::to_array<Decoder>({{"f2", decode<Half>},
                                                            {"f4", decode<float>},
                                                            {"f8", decode<double>},
                                                            {"f16", decode<long double>},
                                                            {"i1", decode<std::int8_t>},
                                                            {"i2", decode<std::int16_t>},
                                                            {"i4", decode<std::int32_t>},
                                                            {"i8", decode<std::int64_t>},
                                                            {"u1", decode<std::uint8_t>},
                                                            {"u2", decode<std::uint16_t>},
                                                            {"u4", decode<std::uint32_t>},
                                                            {"u8", decode<std::uint64_t>},
                                                            {"b1", decode<std::uint8_t>}});
  const auto* const decoder = std::ranges::find(
      kDecoders, header.type.empty() ? "" : header.type.substr(1), &Decoder::first);
  if (decoder == kDecoders.end()) {
    throw InputError("its type {} is not a float or integer type; save it with .astype('float32')",
                     quote(header.type));
  }
  std::vector<double> values(static_cast<std::size_t>(volume(header.shape)));
  decoder->second(header, values);
  return values;
}

}  // namespace

std::vector<double> read_npy(const std::filesystem::path& path, const Dims& shape) {
  const std::string file = read_file(path);
  try {
    const Header header = parse_header(file);
    if (header.shape != shape) {
      throw InputError(
          "its shape is ({}), but ({}) is needed; arrays are in logical order, such as NCHW, "
          "whatever the layout",
          fmt::join(header.shape, ", "), fmt::join(shape, ", "));
    }
    std::vector<double> values = read_values(header);
    if (!header.fortran_order) return values;
    const std::string axes = std::string("01234567").substr(0, shape.size());
    std::vector<double> row_major(values.size());
    reorder({values.data(), DataType::f64,
             Layout::dense(shape, axes, std::string(axes.rbegin(), axes.rend()))},
            row_major.data(), DataType::f64, Layout::row_major(shape));
    return row_major;
  } catch (const InputError& error) {
    throw InputError("{}: {}", path.string(), error.what());
  }
}

void write_npy(const std::filesystem::path& path, const void* data, DataType type,
               const Dims& shape) {
  std::string header = fmt::format("{{'descr': '<f{}', 'fortran_order': False, 'shape': ({},), }}",
                                   size_of(type), fmt::join(shape, ", "));
  // The format pads the header so that the data starts at a multiple of 64.
  header.resize(static_cast<std::size_t>(round_up(std::ssize(header) + 11, 64) - 11), ' ');
  header += '\n';
  std::string file(kMagic);
  file += {1, 0, static_cast<char>(header.size() & 0xff), static_cast<char>(header.size() >> 8)};
  file += header;
  file.append(static_cast<const char*>(data),
              static_cast<std::size_t>(volume(shape) * size_of(type)));
  replace_file(path, file);
}

}  // namespace dnnbench
