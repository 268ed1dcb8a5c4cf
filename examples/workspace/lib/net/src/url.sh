url() { echo "http://localhost:$1"; }
