from commands.conftest import in_scratch_folder  # noqa: F401
