# The settings of the IR tests, and a check of failures.
import os

here = os.path.dirname(__file__)
lit_config.load_config(config, os.path.join(here, "..", "lit.cfg.py"))

config.name = "cli"
config.suffixes = [".test"]
config.test_source_root = here
config.substitutions.append(("%exits", f'bash "{here}/exits.sh"'))
