"""Your own generators, encoders and metrics. `cxrscribe new` starts one."""
