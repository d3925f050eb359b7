#include <cstdlib>

#include "tests/common/synthetic_clock.hpp"
#include "tests/common/twice.hpp"
#include "tuner/cli/slurm/array.hpp"

namespace tilesmith::test {
namespace {

namespace fs = std::filesystem;

// scripts/test unpacks Debian's packages here.
fs::path packages() { return fs::read_symlink("/proc/self/exe").parent_path() / "slurm"; }

std::string with_slurm() {
  return "bash " + shell_quoted(source_path("tests/tuner/cli/slurm/data/with_slurm")) + " ";
}

bool can_run_slurm() {
  return fs::exists(packages() / "usr/bin/sbatch") &&
         Sandbox().run(with_slurm() + "--check").status == 0;
}

TEST_SUITE_BEGIN("slurm");

TEST_CASE("shards are balanced by cost, not by count") {
  const Sandbox folder;
  const Campaign campaign = read_campaign(
      folder.write("a.yaml",
                   "{operation: gemm, problems: {m: [1, 2, 32768, 3], n: 8192, k: 8192}}"),
      {}, {{"trials", "100"}});
  CHECK(slurm::split(campaign, {0, 1, 2, 3}, 2) == std::vector<slurm::Shard>{{2}, {0, 1, 3}});
  CHECK(slurm::split(campaign, {0, 3}, 8) == std::vector<slurm::Shard>{{3}, {0}});
}

TEST_CASE("a dry run prints a script whose tasks can be requeued, and merged by hand") {
  const Twice twice;
  twice.write("a b.yaml", "{operation: twice.yaml, problems: {n: [8, 16]}}");
  const std::string script =
      succeed(twice,
              "tilesmith tune 'a b.yaml' threads=2 --device host --family plain --timing warm "
              "--slurm '-p any' --shards 5 --dry-run")
          .out;
  CHECK_CONTAINS(script, "#SBATCH -p any\n#SBATCH --array=0-1\n");
  CHECK(script.find("--jobs") == std::string::npos);
  CHECK(!fs::exists(twice.path("tilesmith.db.slurm")));

  twice.write("job.sh", script);
  succeed(twice,
          "for task in 0 1 0; do SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=$task sh job.sh || exit; "
          "done; tilesmith merge *.slurm/*/*.db -o tilesmith.db");
  CHECK(twice.trials("final").size() == 2);
  CHECK(query(twice, "tilesmith best --timing warm").where("threads", "2").size() == 2);
}

TEST_CASE("mistaken options for Slurm and for merging are refused") {
  const Twice twice;
  for (const char* command :
       {"tune twice.yaml n=8 --shards 2", "tune twice.yaml n=8 --dry-run",
        "tune twice.yaml n=8 --slurm '-p a\ndate' --dry-run",
        "tune twice.yaml n=8 --slurm '' --device cude --dry-run", "merge -o all.db",
        "merge twice.yaml", "merge twice.yaml -o all.db", "merge absent.db -o all.db"}) {
    CHECK_MESSAGE(twice.run(std::string("tilesmith ") + command).status == 2, command);
  }
  CHECK(!fs::exists(twice.path("all.db")));
  CHECK(twice.run("mkfifo pipe; tilesmith tune twice.yaml n=8 --slurm '' --db pipe").status == 2);
}

// With fakes of Slurm's commands, which run an array before they return.
struct Queue : Twice {
  Queue() { write("all.yaml", "operation: twice.yaml\nproblems: {n: [8, 24]}\n"); }

  static std::string submit(const std::string& arguments) {
    return "PATH=" + shell_quoted(source_path("tests/tuner/cli/slurm/data/at_once")) +
           ":$PATH tilesmith tune all.yaml --device host --slurm '' " + arguments;
  }
};

TEST_CASE_FIXTURE(Queue, "a winner that another shard proves wrong is submitted again") {
  edit("plain.yaml", "[1, 2, 4, 8]", "[1, 8]");
  plant_times(*this, "blockDim.x == 1 ? 3 : 1", "if (blockDim.x == 8 && n == 24) return;");
  CHECK(query(*this, submit("--shards 2 --strategy exhaustive")).where("threads", "1").size() == 2);
  CHECK(read("jobs") == "0-1\n0-0\n");
}

TEST_CASE_FIXTURE(Queue, "a campaign that is edited while its job waits is not submitted again") {
  write("meanwhile", "echo 'timing: warm' >>all.yaml");
  CHECK(run(submit("threads=2")).status == 1);
  CHECK(read("jobs") == "0-0\n");
  CHECK(query(*this, "tilesmith best --timing warm").size() == 2);
}

TEST_CASE_FIXTURE(Queue, "a command that dies while it copies the database can be repeated") {
  CHECK(run("ulimit -c 0; ulimit -f 8; " + submit("threads=2")).status != 0);
  CHECK(!fs::exists(path("jobs")));
  CHECK(query(*this, submit("threads=2")).size() == 2);
}

TEST_CASE_FIXTURE(Queue, "a database in a folder that does not exist is refused") {
  CHECK(run(submit("--db mistyped/all.db")).status == 2);
  CHECK(!fs::exists(path("mistyped")));
}

TEST_CASE("on a real Slurm, a cancelled shard keeps its trials and only the rest runs again" *
          doctest::skip(!can_run_slurm())) {
  const Twice twice;
  twice.plant(R"(if (n == 32 && blockDim.x == 4 && access("hold", F_OK) == 0) {
    fclose(fopen("stuck", "w"));
    sleep(300);
  })");
  twice.write("it's.yaml",
              "{operation: twice.yaml, problems: {n: [8, 16, 24, 32]}, strategy: exhaustive, "
              "timeout: 5m}");
  // With every binary in the cache, variants are tried strictly in order.
  succeed(twice, "tilesmith compile twice.yaml n=8 --arch host");
  succeed(twice, with_slurm() + shell_quoted(packages()) + " bash " +
                     shell_quoted(source_path("tests/tuner/cli/slurm/data/scenario")));
  const auto expect = [&](const std::string& step, const std::string& status, const char* words) {
    const std::string log = twice.read(step + ".err");
    CHECK_MESSAGE(twice.read(step + ".status") == status, log);
    CHECK_CONTAINS(log, words);
  };
  expect("refused", "2", "invalid partition");
  expect("unreadable", "2", "Invalid directive");
  CHECK(twice.read("leftovers.out").empty());
  expect("srun", "0", "[1/1] n=16 dtype=f32: ");
  expect("held", "1", "shards that had not started: ended as CANCELLED");
  expect("interrupted", "130", "4 of 4 problem(s) in 2 shard(s)");
  expect("twin", "1", "already running");
  expect("cancelled", "1", "shard 0: [2/2] n=32 dtype=f32: stopped after 2 trials");
  expect("cancelled", "1", "shard 0: ended as CANCELLED");
  expect("cancelled", "1", "1 of 4 problem(s) got no winner");
  expect("resumed", "0", "1 of 4 problem(s) in 1 shard(s)");
  expect("complete", "0", "Nothing is missing");
  CHECK(twice.read("complete.out") == twice.read("resumed.out"));
  CHECK_CONTAINS(twice.read("comment.out"), "two words, $(touch expanded)");

  // No variant was screened twice: not the one from srun, nor the two from the cancelled shard.
  const std::string database = " --db " + shell_quoted("it's 100%a $HOME.db");
  const Records trials = query(twice, "tilesmith trials twice" + database);
  CHECK(trials.where("stage", "search").size() == 16);
  CHECK(trials.values("outcome") == std::set<std::string>{"ok"});
  CHECK(query(twice, "tilesmith best" + database).size() == 4);
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
