# lit defines `config` and `lit_config`. tests/CMakeLists.txt passes the parameters.
import os
import platform

import lit.formats

config.name = "ir"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".ll", ".s"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = lit_config.params["output"]

config.environment["PATH"] = os.pathsep.join(
    [lit_config.params["bin"], lit_config.params["filecheck_bin"], config.environment["PATH"]]
)

config.environment["SPARDIAL_CACHE_SIZE"] = "off"

if platform.machine() == "x86_64":
    config.available_features.add("x86")
