"""What every layer needs: errors, records, files, tables and progress."""
