"""The rules of each note-taking tool and site generator."""
