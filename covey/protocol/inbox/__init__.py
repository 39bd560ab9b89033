"""The inbox: its entries, and the receipts that say what became of them."""
