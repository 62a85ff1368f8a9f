use crate::support::Folder;

#[test]
fn when_the_server_is_killed_its_clients_say_so_and_fail() {
    let folder = Folder::new();
    // Under `Pessimistic` the clients are in the middle of a call, which must not keep them from exiting.
    let mut server = folder.start("serve avatars.ron --cccm Pessimistic --timeout-s 3");
    let clients = [folder.join(&server, ""), folder.join(&server, "")];
    server.kill();
    for client in clients {
        client.finish().failed(1, "the server is gone: it did not answer within 3 s");
    }
}
