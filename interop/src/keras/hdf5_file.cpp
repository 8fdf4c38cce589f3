#include "keras/hdf5_file.h"

#include <hdf5.h>
#include <hdf5_hl.h>

#include <algorithm>
#include <mutex>
#include <ranges>

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libinterop::keras {
namespace {

static_assert(std::is_same_v<hid_t, std::int64_t>);

constexpr std::int64_t kLongestAttribute = std::int64_t{1} << 28;
constexpr double kBestCompression = 1100;  // of deflate

/// Locks libhdf5, which is not thread-safe, and turns off its error printing and plug-ins.
class LibraryGuard {
 public:
  LibraryGuard() : lock_(mutex()) {
    H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    H5PLget_loading_state(&plugins_);
    H5PLset_loading_state(0);
  }
  LibraryGuard(const LibraryGuard&) = delete;
  LibraryGuard& operator=(const LibraryGuard&) = delete;
  ~LibraryGuard() {
    H5PLset_loading_state(plugins_);
    H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_);
  }

 private:
  static std::recursive_mutex& mutex() {
    static std::recursive_mutex instance;
    return instance;
  }

  std::scoped_lock<std::recursive_mutex> lock_;
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
  unsigned plugins_ = 0;
};

/// A negative result is a failure, whose cause is at the bottom of the library's stack of errors.
template <class Result>
Result checked(Result result) {
  if (result >= 0) return result;
  std::string cause;
  const auto keep = [](unsigned /*depth*/, const H5E_error2_t* error, void* text) {
    *static_cast<std::string*>(text) = error->desc ? error->desc : "";
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, keep, &cause);
  reject("the HDF5 data is damaged or cut short (", cause, ')');
}

class Handle {
 public:
  explicit Handle(hid_t id) : id_(checked(id)) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { H5Idec_ref(id_); }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

std::vector<std::string> read_texts(const Handle& attribute) {
  const Handle type(H5Aget_type(attribute));
  const Handle space(H5Aget_space(attribute));
  const std::int64_t count = checked(H5Sget_simple_extent_npoints(space));
  const auto width = static_cast<std::int64_t>(H5Tget_size(type));
  if (H5Tget_class(type) != H5T_STRING || count == 0) return {};
  if (width < 1 || count > kLongestAttribute / width)
    reject("an attribute declares ", count, " texts of ", width, " bytes");
  std::vector<std::string> texts;
  if (checked(H5Tis_variable_str(type)) > 0) {
    std::vector<char*> pointers(count);
    checked(H5Aread(attribute, type, static_cast<void*>(pointers.data())));
    for (char* pointer : pointers) {
      texts.emplace_back(pointer ? pointer : "");
      H5free_memory(pointer);
    }
    return texts;
  }
  std::string all(count * width, '\0');
  checked(H5Aread(attribute, type, all.data()));
  for (std::int64_t index = 0; index < count; ++index)
    texts.emplace_back(all.substr(index * width, width).c_str());
  return texts;
}

}  // namespace

Hdf5File::Hdf5File(const std::filesystem::path& path) {
  const LibraryGuard guard;
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_file_locking(access, false, true);  // many ranks read it, often on a file system without locks
  file_ = checked(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
}

Hdf5File::Hdf5File(std::string image) : image_(std::move(image)) {
  const LibraryGuard guard;
  file_ = H5LTopen_file_image(image_.data(), image_.size(),
                              H5LT_FILE_IMAGE_DONT_COPY | H5LT_FILE_IMAGE_DONT_RELEASE);
  if (file_ < 0) reject("it is not a whole HDF5 file");
}

Hdf5File::~Hdf5File() {
  const LibraryGuard guard;
  H5Fclose(file_);
}

bool Hdf5File::contains(const std::string& path) const {
  const LibraryGuard guard;
  std::string walked;
  for (const auto part : std::views::split(path, '/')) {
    if (part.empty()) continue;
    walked.append("/").append(part.begin(), part.end());
    if (checked(H5Lexists(file_, walked.c_str(), H5P_DEFAULT)) == 0) return false;
    H5L_info_t link{};
    checked(H5Lget_info(file_, walked.c_str(), &link, H5P_DEFAULT));
    if (link.type != H5L_TYPE_HARD) reject(walked, " is a link, which is not followed");
  }
  return true;
}

std::vector<std::string> Hdf5File::texts(const std::string& object, const std::string& attribute) const {
  const LibraryGuard guard;
  if (!contains(object) ||
      checked(H5Aexists_by_name(file_, object.c_str(), attribute.c_str(), H5P_DEFAULT)) == 0)
    return {};
  return read_texts(
      Handle(H5Aopen_by_name(file_, object.c_str(), attribute.c_str(), H5P_DEFAULT, H5P_DEFAULT)));
}

std::vector<std::string> Hdf5File::datasets_in(const std::string& group) const {
  const LibraryGuard guard;
  std::vector<std::string> paths;
  if (!contains(group)) return paths;
  const auto keep = [](hid_t /*group*/, const char* name, const H5L_info_t* link, void* found) {
    if (link->type == H5L_TYPE_HARD) static_cast<std::vector<std::string>*>(found)->emplace_back(name);
    return 0;
  };
  checked(H5Lvisit_by_name(file_, group.c_str(), H5_INDEX_NAME, H5_ITER_NATIVE, keep, &paths, H5P_DEFAULT));
  for (std::string& path : paths) path = cat(group, '/', path);
  std::erase_if(paths, [&](const std::string& path) {
    return H5Iget_type(Handle(H5Oopen(file_, path.c_str(), H5P_DEFAULT))) != H5I_DATASET;
  });
  return paths;
}

std::optional<Dims> Hdf5File::dims(const std::string& dataset) const {
  const LibraryGuard guard;
  if (!contains(dataset)) return std::nullopt;
  const Handle data(H5Dopen2(file_, dataset.c_str(), H5P_DEFAULT));
  const Handle storage(H5Dget_create_plist(data));
  if (H5Pget_layout(storage) == H5D_VIRTUAL || H5Pget_external_count(storage) != 0)
    reject(dataset, " keeps its data in another file, which is not read");
  const Handle type(H5Dget_type(data));
  if (H5Tget_class(type) != H5T_FLOAT && H5Tget_class(type) != H5T_INTEGER)
    reject(dataset, " does not hold numbers of a known type");

  const Handle space(H5Dget_space(data));
  std::vector<hsize_t> sizes(checked(H5Sget_simple_extent_ndims(space)));
  checked(H5Sget_simple_extent_dims(space, sizes.data(), nullptr));
  Dims dims(sizes.begin(), sizes.end());
  auto bytes = static_cast<double>(H5Tget_size(type));
  for (const hsize_t size : sizes) bytes *= static_cast<double>(size);
  hsize_t file_bytes = 0;
  checked(H5Fget_filesize(file_, &file_bytes));
  const hsize_t stored = std::min(H5Dget_storage_size(data), file_bytes);
  if (bytes > static_cast<double>(stored) * (H5Pget_nfilters(storage) > 0 ? kBestCompression : 1))
    reject(dataset, " declares the shape ", dims, ", but the file holds only ",
           counted(static_cast<std::int64_t>(stored), "byte"), " of it");
  return dims;
}

void Hdf5File::read(const std::string& dataset, const View& into) const {
  const LibraryGuard guard;
  const Handle data(H5Dopen2(file_, dataset.c_str(), H5P_DEFAULT));
  const hid_t type = into.dtype == DType::float64 ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT;
  checked(H5Dread(data, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, into.data));
}

void write_hdf5(const std::filesystem::path& path, const std::function<void(const DatasetWriter&)>& fill) {
  const LibraryGuard guard;
  const auto written = [&](auto result) {
    if (result < 0) fail("cannot write ", path);
    return result;
  };
  const Handle file(written(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)));
  const Handle with_groups(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_create_intermediate_group(with_groups, 1);
  // Keras 2 needs the group of the model's own variables, though it is empty.
  const Handle own(written(H5Gcreate2(file, "vars", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)));
  fill([&](const std::string& dataset, const Array& values) {
    const std::vector<hsize_t> sizes(values.dims().begin(), values.dims().end());
    const Handle space(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr));
    const hid_t type = values.dtype() == DType::float64 ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT;
    const Handle data(
        written(H5Dcreate2(file, dataset.c_str(), type, space, with_groups, H5P_DEFAULT, H5P_DEFAULT)));
    written(H5Dwrite(data, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.bytes().data()));
  });
  written(H5Fflush(file, H5F_SCOPE_GLOBAL));
}

}  // namespace lockstep::detail::inline libinterop::keras
