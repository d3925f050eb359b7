// The cuda back end: NVRTC or nvcc straight to cubins, and the driver API.
#pragma once

#include "tuner/backend/backend.hpp"

namespace tilesmith {

// The first NVRTC whose binaries the driver can run, and that knows the architecture.
std::unique_ptr<Compiler> make_nvrtc_compiler(const std::string& architecture = "");

int count_cuda_devices();
std::unique_ptr<Device> open_cuda_device(int index);

// For a source with `compiler: nvcc`. These throw JobError where there is no nvcc.
std::string nvcc_version();
Compilation compile_with_nvcc(const Source& source, const std::string& architecture);

// For such an architecture, a compilation's image is PTX.
inline bool is_virtual(const std::string& architecture) {
  return architecture.starts_with("compute_");
}

// Adds the symbols and resources of the kernels that `source` launches, and their parameters to the
// log. A file's other kernels do not count.
Compilation with_kernels(Compilation compilation, const Source& source, const std::string& ptx);

struct KernelParameter {
  // PTX's letter. Raw bytes, as of a struct, could be either of the others.
  enum class Kind : char { real = 'f', integer = 'u', bytes = 'b' };

  Kind kind;
  Integer bytes;
};

// Nothing if the log does not say, as that of another back end does not.
std::optional<std::vector<KernelParameter>> read_parameters(const std::string& log,
                                                            const std::string& symbol);

// Reads what `ptxas -v` logs.
db::Resources read_ptxas_report(const std::string& log);

// One kernel's part of such a log. Empty if it has none.
std::string kernel_report(const std::string& log, const std::string& symbol);

// Why the driver cannot run the code of this major release of CUDA. Empty if it can, or is absent.
std::string driver_objection(int major);

// Where a library of the toolkit may be, such as "libnvrtc.so.13", the best first: $CUDA_HOME, the
// loader's path, then the usual folder if CUDA_HOME is not set. Those too new for the driver are
// last.
std::vector<std::string> toolkit_library_paths(const std::string& stem,
                                               std::initializer_list<int> majors = {13, 12});

// The first of those that opens.
void* open_toolkit_library(const std::string& stem, std::initializer_list<int> majors = {13, 12});

}  // namespace tilesmith
