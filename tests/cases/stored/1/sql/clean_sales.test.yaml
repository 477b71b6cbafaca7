a cost loses its pound sign, and numbers get their types:
  given:
    raw_sales:
      - {invoice_id: "001", user_id: ada, product_id: "7", quantity: "2", unit_cost: £684, sold_at: 2025-01-31 09:30:00}
  expect:
    cleaned_sales:
      - {invoice_id: "001", user_id: ada, product_id: "7", quantity: 2, unit_cost_gbp: 684, sold_at: 2025-01-31 09:30:00}

an invoice that is sent again replaces the first:
  given:
    raw_sales:
      - {invoice_id: "001", quantity: "2", unit_cost: £684}
      - {invoice_id: "001", quantity: "3", unit_cost: £684}
  expect:
    cleaned_sales:
      - {invoice_id: "001", quantity: 3}
