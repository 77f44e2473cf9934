// Writes small model files from short descriptions.

#ifndef FLOPSIGHT_TESTS_TESTING_MODEL_BUILDER_H_
#define FLOPSIGHT_TESTS_TESTING_MODEL_BUILDER_H_

#include <string>
#include <vector>

namespace flopsight::test {

// Protobuf text for an ONNX graph. Shapes are like "n,3,8,8", and attributes
// like "strides=2,2 mode=linear".
std::string OnnxInput(const std::string& name, const std::string& shape,
                      int type = 1);
std::string OnnxWeight(const std::string& name, const std::string& shape,
                       int type = 1);
std::string OnnxInts(const std::string& name, const std::string& values,
                     bool scalar = false);
// It is named after its first output. `more` is further protobuf text.
std::string OnnxNode(const std::string& type, const std::string& inputs,
                     const std::string& outputs,
                     const std::string& attributes = "",
                     const std::string& more = "");
std::string OnnxSubgraph(const std::string& attribute,
                         const std::string& inputs, const std::string& nodes,
                         const std::string& outputs);
// Returns the file's path.
std::string WriteOnnx(const std::string& graph,
                      const std::string& functions = "");

// One node of a text GraphDef.
std::string TfNode(const std::string& name, const std::string& type,
                   const std::string& inputs,
                   const std::string& attributes = "");
std::string TfInput(const std::string& name, const std::string& shape);
std::string TfVariable(const std::string& name, const std::string& shape);
std::string TfInts(const std::string& name, const std::string& values,
                   bool scalar = false);

// Each layer takes the one before it, then variables of its own.
struct MxnetLayer {
  std::string type;
  std::string attributes;  // JSON members.
  int variables = 0;
};
// The input is "data", and the layers are "layer0" and on. Returns the file's
// path.
std::string WriteMxnet(const std::vector<MxnetLayer>& layers);

}  // namespace flopsight::test

#endif  // FLOPSIGHT_TESTS_TESTING_MODEL_BUILDER_H_
