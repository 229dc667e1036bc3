"""Interaction logs. Pure: sessions in, judgments and usability figures out."""
