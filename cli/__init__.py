"""The `hazesynth` and `visor` commands. They parse, call and format; each imports its library when it runs."""
