"""What a draft should cite."""
