#!/bin/sh
# Stands in for a C compiler and an archiver under `cargo check`: it makes each file that is asked for, empty.
for word; do
  case $word in
    # A compiler that knows this flag is taken for Microsoft's.
    '-?') exit 1 ;;
    *.o | *.a) : >>"$word" ;;
  esac
done
