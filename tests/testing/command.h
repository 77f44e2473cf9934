// Runs the real flopsight binary, and reads its JSON.

#ifndef FLOPSIGHT_TESTS_TESTING_COMMAND_H_
#define FLOPSIGHT_TESTS_TESTING_COMMAND_H_

#include <simdjson.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace flopsight::test {

// A JSON value. Asking for the wrong type, or a missing key, fails the test.
class Json {
 public:
  explicit Json(const std::string& text);

  Json operator[](const char* key) const { return {document_, value_[key]}; }
  Json At(size_t index) const { return {document_, value_.at(index)}; }
  std::vector<Json> Items() const;
  // The one item of an array whose `key` is `name`.
  Json Named(const std::string& name, const char* key = "name") const;

  bool IsNull() const { return value_.is_null(); }
  int64_t Int() const { return value_.get_int64(); }
  double Real() const { return value_.get_double(); }
  std::string Text() const { return std::string(std::string_view(value_)); }
  std::string ToString() const { return simdjson::minify(value_); }

  // For a whole report: the message of its warning or note, or "" without one.
  std::string Diagnostic(const std::string& code) const;
  bool Has(const std::string& code) const { return !Diagnostic(code).empty(); }

 private:
  Json(std::shared_ptr<simdjson::dom::parser> document,
       simdjson::dom::element value)
      : document_(std::move(document)), value_(value) {}

  std::shared_ptr<simdjson::dom::parser> document_;
  simdjson::dom::element value_;
};

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

// Runs a shell command in which `flopsight` is the binary under test.
Outcome Shell(const std::string& command);
Outcome Flopsight(const std::vector<std::string>& words);
// Adds --format json, and expects success.
Json Report(std::vector<std::string> words);

// A path in a folder of the running test's own, whose parents exist.
std::string TempPath(const std::string& name);
std::string WriteTemp(const std::string& name, const std::string& bytes);
std::string ReadFile(const std::string& path);

std::string Gzip(const std::string& bytes);
std::string Zstd(const std::string& bytes);

}  // namespace flopsight::test

#endif  // FLOPSIGHT_TESTS_TESTING_COMMAND_H_
