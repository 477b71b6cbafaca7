each user has a total:
  given:
    cleaned_sales:
      - {invoice_id: "001", user_id: ada, quantity: 2, unit_cost_gbp: 10}
      - {invoice_id: "002", user_id: ada, quantity: 1, unit_cost_gbp: 5}
      - {invoice_id: "003", user_id: bob, quantity: 3, unit_cost_gbp: 7}
  expect:
    user_totals:
      - {user_id: ada, invoices: 2, total_gbp: 25}
      - {user_id: bob, invoices: 1, total_gbp: 21}

a corrected invoice corrects the total:
  given:
    cleaned_sales:
      - {invoice_id: "001", user_id: ada, quantity: 2, unit_cost_gbp: 10}
      - {invoice_id: "001", user_id: ada, quantity: 3, unit_cost_gbp: 10}
  expect:
    user_totals:
      - {user_id: ada, invoices: 1, total_gbp: 30}

a user whose only invoice is withdrawn has no total:
  given:
    cleaned_sales:
      - {invoice_id: "001", user_id: ada, quantity: 2, unit_cost_gbp: 10}
      - {invoice_id: "001", $delete: true}
  expect:
    user_totals: []
