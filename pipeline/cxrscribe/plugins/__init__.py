"""The public base classes of plug-ins: the modules `generator`, `encoder` and `metric`."""
