//! What only a GPU has: arrays that stay on it, and limited memory.

use warpquad::{Device, DeviceArray, Error, FixedQuad, Gpu, Rows};

use crate::support::{assert_same_bits, uniform};

crate::tests!(fn(Gpu);
    arrays_may_be_on_either_side,
    the_cpu_refuses_arrays_on_the_card,
    running_out_of_memory_is_an_error_and_no_more,
    threads_may_share_the_card,
);

fn quad() -> FixedQuad {
    FixedQuad::new("exp(a*x)", "0", "b", 7).unwrap()
}

fn arrays_may_be_on_either_side(gpu: Gpu) {
    for len in [0, 1, 1023, 10_001, 3_000_001] {
        let (a, b) = (uniform(1, len, -1.0, 1.0), uniform(2, len, 0.0, 1.0));
        let on_host = Rows::new().with("a", &a).unwrap().with("b", &b).unwrap();
        let expected = quad().run(&Device::Gpu(gpu), &on_host).unwrap();

        let (card_a, card_b) = (DeviceArray::from_slice(&gpu, &a).unwrap(), DeviceArray::from_slice(&gpu, &b).unwrap());
        let mixed = Rows::new().with("a", &card_a).unwrap().with("b", &b).unwrap();
        let on_card = Rows::new().with("a", &card_a).unwrap().with("b", &card_b).unwrap();
        for device in [Device::auto(), Device::Gpu(gpu.with_chunk_bytes(1 << 16))] {
            assert_same_bits(&quad().run(&device, &mixed).unwrap(), &expected, "into the host");
            for rows in [&on_host, &mixed, &on_card] {
                let mut out = DeviceArray::zeros(&gpu, len).unwrap();
                quad().run_into(&device, rows, &mut out).unwrap();
                assert_same_bits(&out.to_vec().unwrap(), &expected, "into the card");
            }
        }
    }
}

fn the_cpu_refuses_arrays_on_the_card(gpu: Gpu) {
    let a = DeviceArray::from_slice(&gpu, &[1.0]).unwrap();
    let rows = Rows::new().with("a", &a).unwrap().with("b", 1.0).unwrap();
    assert!(quad().run(&Device::cpu(), &rows).unwrap_err().to_string().contains("is on cuda:0"));
}

fn running_out_of_memory_is_an_error_and_no_more(gpu: Gpu) {
    assert!(matches!(DeviceArray::<f64>::zeros(&gpu, gpu.info().memory), Err(Error::OutOfMemory(_))));
    assert_eq!(DeviceArray::<f64>::zeros(&gpu, 2).unwrap().to_vec().unwrap(), [0.0; 2]);
}

fn threads_may_share_the_card(gpu: Gpu) {
    let (quad, device) = (FixedQuad::new("a*x", "0", "1", 3000).unwrap(), Device::Gpu(gpu.with_chunk_bytes(1 << 10)));
    std::thread::scope(|scope| {
        for seed in 0..8 {
            let (quad, device) = (&quad, &device);
            scope.spawn(move || {
                let a = uniform(seed, 500, 0.0, 1.0);
                let rows = Rows::new().with("a", &a).unwrap();
                assert_same_bits(
                    &quad.run(device, &rows).unwrap(),
                    &quad.run(&Device::cpu(), &rows).unwrap(),
                    "shared",
                );
            });
        }
    });
}
