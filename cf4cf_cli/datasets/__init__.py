"""Files and catalogue entries in, one `Events` value out; splits and samples."""
