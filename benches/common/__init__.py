"""What the scripts share: running programs, printing tables, and the files of public sets."""
