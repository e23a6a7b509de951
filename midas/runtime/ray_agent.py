"""Start one of a Ray node's agent scripts, so that it ends soon after its node.

Left alone, an agent whose node was killed tries for a minute to tell a server that died with it.
"""

import runpy
import sys

from ray._private import process_watcher

if __name__ == "__main__":
    process_watcher.report_raylet_error_logs = lambda *_: None
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
