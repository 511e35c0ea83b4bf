# A voodu manifest. Try: ALERT_URL=http://127.0.0.1:9000/ bellhop check examples/services.hcl
asset "shop" "alerts" {
  recovered = <<-JSON
    { "text": "{{pod}} is back" }
  JSON
}

deployment "shop" "api" {
  image = "shop/api:2.4" # skipped, with a warning
  ports = ["8080:80"]
  host  = "127.0.0.1"

  probes {
    liveness { http_get { path = "/healthz" } }
  }

  on_probe {
    failure {
      url  = "${ALERT_URL}"
      body = { text = "{{pod}} is down: {{reason}}" }
    }
    recovery {
      url  = "${ALERT_URL}"
      file = "${asset.shop.alerts.recovered}"
    }
  }
}
