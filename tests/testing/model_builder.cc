#include "tests/testing/model_builder.h"

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/text_format.h"
#include "gtest/gtest.h"
#include "protobuf/onnx_model.pb.h"
#include "tests/testing/command.h"

namespace flopsight::test {
namespace {

std::vector<std::string> Words(const std::string& text) {
  return absl::StrSplit(text, absl::ByAnyChar(", "), absl::SkipEmpty());
}

// `pattern` for each word, with the word in place of "$".
std::string Each(const std::string& text, absl::string_view pattern) {
  std::string out;
  for (const std::string& word : Words(text))
    out += absl::StrReplaceAll(pattern, {{"$", word == "_" ? "" : word}});
  return out;
}

std::vector<std::pair<std::string, std::string>> Pairs(
    const std::string& attributes) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const absl::string_view item :
       absl::StrSplit(attributes, ' ', absl::SkipEmpty()))
    pairs.push_back(absl::StrSplit(item, absl::MaxSplits('=', 1)));
  return pairs;
}

bool IsNumber(const std::string& text) {
  return absl::ascii_isdigit(text.back()) || text.back() == ',';
}

}  // namespace

std::string OnnxInput(const std::string& name, const std::string& shape,
                      int type) {
  std::string dims;
  for (const std::string& dim : Words(shape))
    dims += IsNumber(dim) ? "dim { dim_value: " + dim + " }"
                          : "dim { dim_param: '" + dim + "' }";
  return absl::StrCat("input { name: '", name,
                      "' type { tensor_type { elem_type: ", type, " shape { ",
                      dims, " } } } }");
}

std::string OnnxWeight(const std::string& name, const std::string& shape,
                       int type) {
  return absl::StrCat("initializer { name: '", name, "' data_type: ", type,
                      Each(shape, " dims: $"), " }");
}

std::string OnnxInts(const std::string& name, const std::string& values,
                     bool scalar) {
  return absl::StrCat(
      "initializer { name: '", name, "' data_type: 7",
      scalar ? "" : absl::StrCat(" dims: ", Words(values).size()),
      Each(values, " int64_data: $"), " }");
}

std::string OnnxNode(const std::string& type, const std::string& inputs,
                     const std::string& outputs, const std::string& attributes,
                     const std::string& more) {
  std::string text =
      absl::StrCat("node { op_type: '", type, "' ", Each(inputs, "input: '$' "),
                   Each(outputs, "output: '$' "), more);
  for (const auto& [name, value] : Pairs(attributes))
    absl::StrAppend(
        &text, " attribute { name: '", name, "' ",
        !IsNumber(value)
            ? "s: '" + value + "'"
            : Each(value, absl::StrContains(value, ',') ? "ints: $ " : "i: $"),
        " }");
  return text + " }";
}

std::string OnnxSubgraph(const std::string& attribute,
                         const std::string& inputs, const std::string& nodes,
                         const std::string& outputs) {
  return absl::StrCat("attribute { name: '", attribute, "' g { ",
                      Each(inputs, "input { name: '$' }"), nodes,
                      Each(outputs, "output { name: '$' }"), " } }");
}

std::string WriteOnnx(const std::string& graph, const std::string& functions) {
  pb::onnx::Model model;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(
      "graph { " + graph + " }" + functions, &model));
  return WriteTemp("model.onnx", "\x08\x09" + model.SerializeAsString());
}

std::string TfNode(const std::string& name, const std::string& type,
                   const std::string& inputs, const std::string& attributes) {
  std::string text = absl::StrCat("node { name: '", name, "' op: '", type, "' ",
                                  Each(inputs, "input: '$' "));
  for (const auto& [key, value] : Pairs(attributes)) {
    const std::string body =
        key == "shape" ? "shape {" + Each(value, " dim { size: $ }") + " }"
        : absl::StartsWith(value, "DT_") ? "type: " + value
        : absl::StartsWith(value, "@")
            ? "func { name: '" + value.substr(1) + "' }"
        : value == "true" || value == "false" ? "b: " + value
        : !IsNumber(value)                    ? "s: '" + value + "'"
        : absl::StrContains(value, ',') ? "list {" + Each(value, " i: $") + " }"
                                        : "i: " + value;
    absl::StrAppend(&text, "attr { key: '", key, "' value { ", body, " } } ");
  }
  return text + "}\n";
}

std::string TfInput(const std::string& name, const std::string& shape) {
  return TfNode(name, "Placeholder", "", "dtype=DT_FLOAT shape=" + shape);
}

std::string TfVariable(const std::string& name, const std::string& shape) {
  return TfNode(name, "VariableV2", "", "dtype=DT_FLOAT shape=" + shape);
}

std::string TfInts(const std::string& name, const std::string& values,
                   bool scalar) {
  return absl::StrCat(
      "node { name: '", name,
      "' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_INT32 "
      "tensor_shape {",
      scalar ? "" : absl::StrCat(" dim { size: ", Words(values).size(), " }"),
      " }", Each(values, " int_val: $"), " } } } }\n");
}

std::string WriteMxnet(const std::vector<MxnetLayer>& layers) {
  std::vector<std::string> nodes = {
      R"({"op": "null", "name": "data", "inputs": []})"};
  for (size_t i = 0; i < layers.size(); ++i) {
    std::string inputs = absl::StrCat("[", nodes.size() - 1, ", 0, 0]");
    for (int variable = 0; variable < layers[i].variables; ++variable) {
      absl::StrAppend(&inputs, ", [", nodes.size(), ", 0, 0]");
      nodes.push_back(
          absl::StrCat(R"({"op": "null", "inputs": [], "name": "layer)", i,
                       "_v", variable, "\"}"));
    }
    nodes.push_back(
        absl::StrCat(R"({"op": ")", layers[i].type, R"(", "name": "layer)", i,
                     R"(", "attrs": {)",
                     absl::StrReplaceAll(layers[i].attributes, {{"'", "\""}}),
                     R"(}, "inputs": [)", inputs, "]}"));
  }
  return WriteTemp(
      "net-symbol.json",
      absl::StrCat(R"({"nodes": [)", absl::StrJoin(nodes, ",\n"),
                   R"(], "heads": [[)", nodes.size() - 1, ", 0, 0]]}"));
}

}  // namespace flopsight::test
