#include "tests/common/toolchain.hpp"
#include "tests/common/twice.hpp"

namespace tilesmith::test {
namespace {

// A part of it would end a quote, a comment or an element in each language that we write.
const std::string awkward = "=1+1 '; DROP TABLE trials; --\"$(exit 1)`false`%j {0}<b>\n#error ?\\";

TEST_CASE("a user's text stays text in SQL, scripts, C++, CSV and HTML") {
  const Twice twice;
  twice.edit("twice.yaml", "name: random", "name: '=1+1,\"<b>'");
  twice.edit("plain.yaml", "- n % threads == 0",
             "- |\n    n % threads == 0 and\n    '*/\"?\?/' != ''");
  twice.edit("plain.yaml", "[1, 2, 4, 8]", "[1, 2]");
  twice.plant("if (blockDim.x == 2) return;");
  const std::string name = shell_quoted("./" + awkward);
  const std::string database = " --db " + name + ".db";
  const std::string shard = name + ".db.slurm/*/0.db";
  succeed(twice, "mkdir " + name + " && mv *.yaml *.cu " + name + " && tilesmith tune " + name +
                     "/twice.yaml n=8 --device host --slurm '' --dry-run" + database +
                     " >job.sh && SLURM_ARRAY_JOB_ID=1 SLURM_ARRAY_TASK_ID=0 sh job.sh && " +
                     "tilesmith merge " + shard + " -o " + name + ".db");

  const Records trials = query(twice, "tilesmith trials twice" + database);
  CHECK_CONTAINS(trials.where("threads", "2").only().at("reason"), "=1+1,\"<b>");
  const std::string csv = succeed(twice, "tilesmith trials twice --format csv" + database).out;
  CHECK_CONTAINS(csv, "=1+1,\"\"<b>");
  CHECK(csv.find(",\"=") == std::string::npos);

  succeed(twice, "tilesmith report -o page.html" + database);
  CHECK_CONTAINS(twice.read("page.html"), "\\u003cb>");
  CHECK(twice.read("page.html").find("\"<b>") == std::string::npos);

  twice.write("user.cpp", "#include \"launcher.hpp\"\n#include \"constants.hpp\"\n");
  succeed(twice, "for form in launcher constants; do tilesmith export twice --form $form " +
                     ("--namespace $form -o $form.hpp" + database) + " || exit; done; " +
                     toolchain::cxx() + "-fsyntax-only user.cpp");
}

}  // namespace
}  // namespace tilesmith::test
