"""C++ code for a schema, from the system's protoc."""

def cc_schema(name, src, deps = []):
    """Declares the library `name` for the file `src`.

    Args:
      name: the library's name.
      src: a .proto file in this package.
      deps: the cc_schema targets of its imports.
    """
    stem = src.removesuffix(".proto")
    native.genrule(
        name = stem + "_generated",
        srcs = native.glob(["*.proto"]),
        outs = [stem + ".pb.cc", stem + ".pb.h"],
        cmd = "$(location @deps//:protoc) -I. --cpp_out=$(GENDIR) $(location %s)" % src,
        tools = ["@deps//:protoc"],
    )
    native.cc_library(
        name = name,
        srcs = [stem + ".pb.cc"],
        hdrs = [stem + ".pb.h"],
        copts = ["-w"],
        deps = deps + ["@deps//:protobuf"],
    )
