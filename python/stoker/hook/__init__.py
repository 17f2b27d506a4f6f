"""The in-job hook.

The `stoker` executable carries these files and unpacks them for each run as `_stoker_hook`, so the
job's environment needs no Stoker. They use the standard library only, and as little of it as
possible: a module imported at start-up would hide the user's own module of the same name.
"""
