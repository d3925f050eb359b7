// Which of a database's kernels go into a header, and what its user should hear about them.
#pragma once

#include <string>

#include "generator/export/header.hpp"
#include "support/reporter.hpp"
#include "tuner/catalog/selection.hpp"

namespace tilesmith {

struct ExportRequest {
  std::string operation;          // Its name, or the path of its file.
  std::string form = "launcher";  // Or "constants".
  std::string cpp_namespace;      // If empty, it follows from the operation and the form.
  bool skip_stale = false;        // If not, a stale kernel is a JobError.
};

struct ExportedHeader {
  std::string text;
  std::string backend;
  std::size_t winners = 0;
  std::size_t members = 0;  // Of portfolios.
};

ExportedHeader export_header(const Selection& selection, const ExportRequest& request,
                             Reporter& reporter);

// What a header would hold for each back end, less the stale kernels. It looks for no compiler.
std::vector<ExportBundle> current_bundles(const Selection& selection, const std::string& operation,
                                          Reporter& reporter);

}  // namespace tilesmith
