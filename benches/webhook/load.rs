//! Posts reviews over HTTPS and HTTP/1.1 on loopback, taking as little of the machine as it can.

use std::time::{Duration, Instant};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::lab::Lab;

pub struct Load<'a> {
    pub port: u16,
    pub reviews: &'a [String],
    pub connections: usize,
    pub duration: Duration,
    /// Whether each answer must warn. A wrong verdict ends the benchmark.
    pub warns: bool,
}

pub struct Measured {
    pub per_second: f64,
    pub milliseconds: Vec<f64>,
}

impl Load<'_> {
    #[tokio::main(flavor = "current_thread")]
    pub async fn run(&self, lab: &Lab) -> Measured {
        let head = "POST /validate HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length";
        let requests: Vec<_> =
            self.reviews.iter().map(|body| format!("{head}: {}\r\n\r\n{body}", body.len())).collect();
        let started = Instant::now();
        let connections = (0..self.connections).map(|number| self.connection(lab, &requests, number, started));
        let milliseconds = futures::future::join_all(connections).await.concat();
        Measured { per_second: milliseconds.len() as f64 / started.elapsed().as_secs_f64(), milliseconds }
    }

    async fn connection(&self, lab: &Lab, requests: &[String], number: usize, started: Instant) -> Vec<f64> {
        let stream = TcpStream::connect(("127.0.0.1", self.port)).await.unwrap();
        stream.set_nodelay(true).unwrap();
        let tls = tokio_rustls::TlsConnector::from(lab.authority.client_config());
        let mut stream = BufReader::new(tls.connect("localhost".try_into().unwrap(), stream).await.unwrap());
        let (mut milliseconds, mut head) = (Vec::new(), String::new());
        let turns = requests.iter().cycle().skip(number * requests.len() / self.connections);
        for request in turns.take_while(|_| started.elapsed() < self.duration) {
            let sent = Instant::now();
            stream.write_all(request.as_bytes()).await.unwrap();
            stream.flush().await.unwrap();
            head.clear();
            while !head.ends_with("\r\n\r\n") {
                assert_ne!(stream.read_line(&mut head).await.unwrap(), 0, "the connection closed");
            }
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
            let mut answer = vec![0; length.parse().unwrap()];
            stream.read_exact(&mut answer).await.unwrap();
            milliseconds.push(sent.elapsed().as_secs_f64() * 1e3);

            let answer = std::str::from_utf8(&answer).unwrap();
            assert!(answer.contains(r#""allowed":true"#) && answer.contains("warnings") == self.warns, "{answer}");
        }
        milliseconds
    }
}
