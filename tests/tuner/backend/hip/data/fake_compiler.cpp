// libhiprtc and libamd_comgr. $FAKE_ROCM_COMPILE is the start of a command that builds for the
// host.
#include <hip/hiprtc.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <set>
#include <string>

// Releases differ in how constant their lists of texts are.
template <class Last>
Last last_parameter(hiprtcResult (*)(hiprtcProgram, int, Last));
using Texts = decltype(last_parameter(hiprtcCompileProgram));

struct _hiprtcProgram {
  std::string source, log, code;
};

namespace {

std::string take_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  unlink(path.c_str());
  return {std::istreambuf_iterator<char>(file), {}};
}

// Each name after `__global__ void` and any launch bounds.
std::set<std::string> kernel_names(const std::string& source) {
  const std::string mark = "extern \"C\" __global__ void ";
  std::set<std::string> names;
  for (std::size_t at = 0; (at = source.find(mark, at)) != std::string::npos;) {
    at += mark.size();
    if (source[at] == '_') at = source.find_first_not_of(") \n", source.find(')', at));
    names.insert(source.substr(at, source.find('(', at) - at));
  }
  return names;
}

}  // namespace

hiprtcResult hiprtcCreateProgram(hiprtcProgram* program, const char* source, const char*, int,
                                 Texts, Texts) {
  // The shim before the prelude is for the real compiler.
  const std::string text = source;
  *program =
      new _hiprtcProgram{text.substr(text.rfind("#ifndef", text.find("prelude.cuh"))), "", ""};
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int count, Texts options) {
  std::string architecture;
  for (int i = 0; i < count; ++i) {
    if (std::strncmp(options[i], "--offload-arch=", 15) == 0) architecture = options[i] + 15;
  }
  std::string text = "#define TILESMITH_EMULATES_" + architecture + "\n" + program->source;
  for (const std::string& name : kernel_names(text)) {
    text += "[[gnu::visibility(\"default\")]] extern const Descriptor " + name + "_kd asm(\"" +
            name + ".kd\");\nconst Descriptor " + name + "_kd = describe<" + name + ">(\"" +
            architecture + "\", " + name + ");\n";
  }
  const std::string stem = "compiling-" + std::to_string(getpid());
  std::ofstream(stem + ".cpp") << text;
  const std::string command = std::getenv("FAKE_ROCM_COMPILE") +
                              (" " + stem + ".cpp -o " + stem + ".so 2>" + stem + ".log");
  const int status = std::system(command.c_str());
  take_file(stem + ".cpp");
  program->log = take_file(stem + ".log");
  program->code = take_file(stem + ".so");
  return status == 0 ? HIPRTC_SUCCESS : HIPRTC_ERROR_COMPILATION;
}

// It knows only extern "C" kernels.
hiprtcResult hiprtcAddNameExpression(hiprtcProgram, const char*) {
  return HIPRTC_ERROR_INVALID_INPUT;
}

hiprtcResult hiprtcGetLoweredName(hiprtcProgram, const char*, const char**) {
  return HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID;
}

hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram program, size_t* size) {
  *size = program->log.size();
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetProgramLog(hiprtcProgram program, char* log) {
  program->log.copy(log, std::string::npos);
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, size_t* size) {
  *size = program->code.size();
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCode(hiprtcProgram program, char* code) {
  program->code.copy(code, std::string::npos);
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram* program) {
  delete *program;
  return HIPRTC_SUCCESS;
}

extern "C" int amd_comgr_get_isa_count(size_t* count) {
  *count = 2;
  return 0;
}

extern "C" int amd_comgr_get_isa_name(size_t index, const char** name) {
  *name = index == 0 ? "amdgcn-amd-amdhsa--gfx90a" : "amdgcn-amd-amdhsa--gfx1100";
  return 0;
}
