"""The rules of each tool that keeps notes or builds sites, one file a tool."""
