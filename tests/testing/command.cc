#include "tests/testing/command.h"

#include <sys/wait.h>
#include <zlib.h>
#include <zstd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"

namespace flopsight::test {

Json::Json(const std::string& text)
    : document_(std::make_shared<simdjson::dom::parser>()),
      value_(document_->parse(text)) {}

std::vector<Json> Json::Items() const {
  std::vector<Json> items;
  for (const simdjson::dom::element item : simdjson::dom::array(value_))
    items.push_back({document_, item});
  return items;
}

Json Json::Named(const std::string& name, const char* key) const {
  std::vector<Json> items = Items();
  std::erase_if(items,
                [&](const Json& item) { return item[key].Text() != name; });
  if (items.size() != 1)
    throw std::runtime_error(
        absl::StrCat(items.size(), " items are called ", name));
  return items[0];
}

std::string Json::Diagnostic(const std::string& code) const {
  for (const char* list : {"warnings", "notes"}) {
    for (const Json& item : (*this)[list].Items()) {
      if (item["code"].Text() == code) return item["message"].Text();
    }
  }
  return "";
}

Outcome Shell(const std::string& command) {
  const std::string out = TempPath(".out");
  const std::string err = TempPath(".err");
  const std::string line = absl::StrCat("PATH=$PWD/profiler:$PATH; (", command,
                                        ") </dev/null >", out, " 2>", err);
  const int status =
      std::system(line.c_str());  // NOLINT(bugprone-command-processor): users
                                  // run it from a shell too.
  return {WEXITSTATUS(status), ReadFile(out), ReadFile(err)};
}

Outcome Flopsight(const std::vector<std::string>& words) {
  std::string command = "flopsight";
  for (const std::string& word : words)
    absl::StrAppend(&command, " '", word, "'");
  return Shell(command);
}

Json Report(std::vector<std::string> words) {
  words.insert(words.end(), {"--format", "json"});
  const Outcome outcome = Flopsight(words);
  if (outcome.status != 0) throw std::runtime_error(outcome.err);
  return Json(outcome.out);
}

std::string TempPath(const std::string& name) {
  const std::filesystem::path path =
      std::filesystem::path(::testing::TempDir()) /
      ::testing::UnitTest::GetInstance()->current_test_info()->name() / name;
  std::filesystem::create_directories(path.parent_path());
  return path;
}

std::string WriteTemp(const std::string& name, const std::string& bytes) {
  std::string path = TempPath(name);
  std::ofstream(path, std::ios::binary) << bytes;
  // tools/fuzz gathers its seeds this way.
  if (const char* folder = std::getenv("FLOPSIGHT_KEEP_INPUTS");
      folder != nullptr && bytes.size() < 65536)
    std::ofstream(absl::StrCat(folder, "/", std::hash<std::string>()(bytes)),
                  std::ios::binary)
        << bytes;
  return path;
}

std::string ReadFile(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

std::string Gzip(const std::string& bytes) {
  const std::string path = TempPath(".gz");
  gzFile file = gzopen(path.c_str(), "wb");
  gzwrite(file, bytes.data(), bytes.size());
  gzclose(file);
  return ReadFile(path);
}

std::string Zstd(const std::string& bytes) {
  std::string out(ZSTD_compressBound(bytes.size()), 0);
  out.resize(
      ZSTD_compress(out.data(), out.size(), bytes.data(), bytes.size(), 1));
  return out;
}

}  // namespace flopsight::test
