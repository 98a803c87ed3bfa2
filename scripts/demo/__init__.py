"""The story that `./dev demo` tells: `story` has its chapters, `stage` what they act on, `setup` how that is made."""
