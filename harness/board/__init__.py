"""The leaderboard: loading entries, and each page, built once for the app and the export."""
