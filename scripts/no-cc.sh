#!/bin/sh
# Stands in for a C compiler and an archiver under `cargo check`: it makes each file that is asked for, empty.
for word; do
  case $word in *.o | *.a) : >>"$word" ;; esac
done
